/* Without MPI there is one rank, on which collectives in place have nothing to do. */
#include "world.h"

// NOLINTBEGIN(readability-non-const-parameter): the signatures are world.h's

void world_start(void) {}

void world_stop(void) {}

bool world_is_root(void) {
  return true;
}

salvo_status world_create_context(const salvo_context_options *options, salvo_context **context) {
  return salvo_context_create(options, context);
}

void world_sum(double *values, int count) {
  (void)values, (void)count;
}

void world_max(double *values, int count) {
  (void)values, (void)count;
}

void world_broadcast(void *data, size_t bytes) {
  (void)data, (void)bytes;
}

void world_barrier(void) {}

// NOLINTEND(readability-non-const-parameter)
