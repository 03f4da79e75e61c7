#include "opencl/quirks.h"
#include "support/backend.h"

/* A program that fails to build, or its self-check, would quietly hand the test to the CPU. */
static void on_warning(const char *text, void *user) {
  (void)user;
  if (!quirks.refuses_pinning || !strstr(text, "pageable")) FAIL_TEST("warning: %s", text);
}

const salvo_backend backend_under_test = SALVO_BACKEND_OPENCL;

void backend_reset(void) {
  quirks_reset();
}

void backend_vary(salvo_context_options *options) {
  backend_reset();
  quirks.is_in_order = one_in(4);
  quirks.refuses_pinning = one_in(8);
  quirks.largest_allocation = one_in(4) ? (64 + random_below(64)) * KIB : 0;
  quirks.alignment = one_in(4) ? 512 : 0;
  options->backend = SALVO_BACKEND_OPENCL;
  options->device_allocator = one_in(3) ? SALVO_ALLOCATOR_DIRECT : SALVO_ALLOCATOR_POOL;
  options->device_limit = one_in(2) ? 0 : (100 + random_below(200)) * KIB;
  options->on_warning = on_warning;
}
