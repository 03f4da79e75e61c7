/* The context owns what outlives a call. Every other object lies in its host pool. */
#ifndef SALVO_CONTEXT_CONTEXT_H
#define SALVO_CONTEXT_CONTEXT_H

#include "comm/agree.h"
#include "context/statistics.h"
#include "cpu/cpu.h"
#include "memory/host.h"

/* Each operand has a panel being multiplied, one arriving and one leaving. */
enum { PANEL_EVEN_STEP, PANEL_ODD_STEP, PANEL_OUTGOING, PANEL_BUFFERS };

struct salvo_context {
  struct settings settings;
  struct comm comm;
  struct cpu cpu;
  struct timers timers;
  struct statistics statistics;
  int64_t matrices_created;
  struct pool host;
  struct buffer panels[SIDES][PANEL_BUFFERS];
};

static inline int64_t context_profiler_bytes(const salvo_context *context) {
  return (int64_t)(sizeof context->timers + sizeof context->statistics +
                   sizeof context->host.stats + sizeof context->host.accounts);
}

#endif
