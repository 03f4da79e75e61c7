/* The command's own use of MPI. Like any host code, it starts MPI and hands salvo a
 * communicator. */
#ifndef SALVO_COMMAND_WORLD_H
#define SALVO_COMMAND_WORLD_H

#include <salvo.h>

#include <stdbool.h>

void world_start(void);
void world_stop(void);
bool world_is_root(void);
salvo_status world_create_context(const salvo_context_options *options, salvo_context **context);

/* Collectives, in place. */
void world_sum(double *values, int count);
void world_max(double *values, int count);
void world_broadcast(void *data, size_t bytes);
void world_barrier(void);

/* Whether the condition holds on every rank. */
static inline bool world_all(bool condition) {
  double failures = !condition;
  world_sum(&failures, 1);
  return condition && failures == 0;
}

#endif
