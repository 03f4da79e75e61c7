#include "sim/sim.h"
#include "support/backend.h"
#include "support/harness.h"

/* A self-check that fails would quietly hand the test to other kernels. */
static void on_warning(const char *text, void *user) {
  (void)user;
  if (!sim.refuses_pinning || !strstr(text, "pageable")) FAIL_TEST("warning: %s", text);
}

const salvo_backend backend_under_test = SALVO_BACKEND_CUDA;

void backend_reset(void) {
  sim_reset();
}

void backend_vary(salvo_context_options *options) {
  backend_reset();
  sim.schedule = one_in(2) ? LAZY : ADVERSE;
  sim.devices = 1 + random_below(3);
  sim.gpu_aware_mpi = one_in(2);
  sim.refuses_pinning = one_in(8);
  options->backend = SALVO_BACKEND_CUDA;
  options->device_allocator = (salvo_allocator)random_below(SALVO_ALLOCATOR_DIRECT + 1);
  options->device_limit = one_in(2) ? 0 : (100 + random_below(200)) * KIB;
  options->on_warning = on_warning;
}
