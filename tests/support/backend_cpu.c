#include "support/backend.h"
#include "support/harness.h"

const salvo_backend backend_under_test = SALVO_BACKEND_CPU;

void backend_vary(salvo_context_options *options) {
  options->backend = SALVO_BACKEND_CPU;
  options->kernels = (salvo_kernels)random_below(KERNEL_CHOICES);
}
