/* The context owns what outlives a call. Every other object lies in its host pool. */
#ifndef SALVO_CONTEXT_CONTEXT_H
#define SALVO_CONTEXT_CONTEXT_H

#include "comm/call.h"
#include "context/statistics.h"
#include "context/team_guard.h"
#include "cpu/cpu.h"
#include "device/device.h"

struct salvo_context {
  struct settings settings;
  struct comm comm;
  struct cpu cpu;
  struct team_guard team_guard;
  struct timers timers;
  struct poller poller;
  struct statistics statistics;
  int64_t matrices_created, operations;
  salvo_matrix *matrices;          /* the newest of a list */
  struct axis_tables *axis_tables; /* likewise; see matrix/axis.h */
  struct pool host;
  struct device device;
  bool any_rank_has_device;
  bool defers_waits; /* operations leave their work queued, and the solver that calls them waits */
  struct buffer panels[SIDES][PANEL_BUFFERS];
};

/* These time a call, and guard its threads. They nest. */
void context_enter(salvo_context *context, enum timer timer);
void context_leave(salvo_context *context);

/* The GPU engine if this rank's device is usable for the type, or else the CPU engine. It calls
 * gpu_begin(), so end the operation with device_end(). */
salvo_status context_choose_engine(salvo_context *context, salvo_type type,
                                   const struct engine **engine);

/* Collective, between device_begin() and an operation's transfers. Unless the settings insist, MPI
 * gets no more device memory once any rank has given up its device, and so cannot receive that. */
salvo_status context_review_feeding_mpi(salvo_context *context);

/* The same, for a call that has already found out whether any rank has. */
void context_settle_feeding_mpi(salvo_context *context, bool any_has_given_up);

static inline struct resources context_resources(salvo_context *context) {
  return (struct resources){&context->settings, &context->timers, &context->poller, &context->host,
                            context->panels,    &context->cpu,    &context->device};
}

enum { MEMORY_SPACES = SALVO_MEMORY_DEVICE + 1 };

/* Without a device, its two pools are all zeros. */
static inline struct pool *context_pool(const salvo_context *context, int space) {
  const struct pool *pools[MEMORY_SPACES] = {&context->host, &context->device.pinned,
                                             &context->device.pool};
  return (struct pool *)pools[space];
}

/* Tells the pools which multiplication to put growth down to, or 0. */
static inline void context_note_multiplication(salvo_context *context, int64_t number) {
  for (int space = 0; space < MEMORY_SPACES; space++)
    context_pool(context, space)->multiplication = number;
}

static inline salvo_backend context_backend(const salvo_context *context) {
  return device_is_usable(&context->device) ? context->device.acc->call->id : SALVO_BACKEND_CPU;
}

static inline int64_t context_profiler_bytes(const salvo_context *context) {
  return (int64_t)(sizeof context->timers + sizeof context->statistics +
                   MEMORY_SPACES * (sizeof context->host.stats + sizeof context->host.accounts));
}

#endif
