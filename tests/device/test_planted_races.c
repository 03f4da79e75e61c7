/* Shows that the double catches missing synchronisation: each kind that salvo does is left out in
 * turn, and under one schedule or the other the result must then be wrong, or the process die.
 *
 * Each attempt is a process of its own, so this program starts neither MPI nor threads itself. */
#include "sim/sim.h"
#include "support/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum plant {
  NOTHING,
  SLOT_REUSED_EARLY,
  STEP_BEFORE_PANELS,
  PANELS_OVERWRITTEN,
  MAIN_OVERTAKES_STEPS,
  HOST_READS_EARLY,
  NO_BARRIERS,
  PLANTS
};

static const char *const names[PLANTS] = {"nothing",
                                          "a staging slot is reused early",
                                          "a step does not wait for its panels",
                                          "a panel is overwritten before it is read",
                                          "the main stream does not wait for the steps",
                                          "the host reads a download early",
                                          "kernels have no barriers"};

static enum plant planted;
static const struct acc_backend *real;
static struct device *device;

static enum plant kind_of_wait(const acc_event *event) {
  if (event == device->panels_ready) return STEP_BEFORE_PANELS;
  return event == device->step_finished ? MAIN_OVERTAKES_STEPS : PANELS_OVERWRITTEN;
}

static void stream_await(struct acc *acc, acc_stream *stream, acc_event *event) {
  if (kind_of_wait(event) != planted) real->stream_await(acc, stream, event);
}

static void host_await(struct acc *acc, acc_event *event) {
  if (planted != SLOT_REUSED_EARLY) real->host_await(acc, event);
}

static void finish(struct acc *acc, acc_stream *stream) {
  if (planted != HOST_READS_EARLY) real->finish(acc, stream);
}

/* Waiting for a slot often happens to cover for another wait, so each fault meets several kinds of
 * product. */
enum { IN_STEPS = 1, AVOIDS_SLOTS = 2, KINDS = 4 };

/* The fault is planted after the self-check, which would otherwise find it first. One thread makes
 * it repeatable. */
static bool attempt(enum schedule schedule, int kind) {
  use_threads(1);
  struct rig rig;
  sim.schedule = schedule;
  sim.refuses_pinning = kind & AVOIDS_SLOTS;
  rig_open(&rig, (salvo_context_options){0}, SALVO_DOUBLE, 16, 12);
  if (kind & IN_STEPS) rig.context->settings.panel_bytes = 20 * KIB;
  rig.context->settings.device_large_edge = 12;
  rig.context->settings.tile_edge = LONGEST_EDGE; /* which takes two warps */
  if (kind & AVOIDS_SLOTS) rig.eps = 0;
  /* With other operands, lest the panels be right from the start. */
  OK(salvo_multiply(SALVO_OP_TRANSPOSE, SALVO_OP_TRANSPOSE, salvo_real(1), rig.matrices[0],
                    rig.matrices[1], salvo_real(0), rig.matrices[2], NULL, NULL));
  rig.matrices[2] = dense_to_matrix(rig.c, rig.context, SALVO_DOUBLE, false);

  device = &rig.context->device;
  real = device->acc->call;
  struct acc_backend faulty = *real;
  faulty.stream_await = stream_await;
  faulty.host_await = host_await;
  faulty.finish = finish;
  device->acc->call = &faulty;
  sim.ignores_barriers = planted == NO_BARRIERS;
  const bool is_right = rig_multiply(&rig) == SALVO_SUCCESS && rig_is_right(&rig);
  device->acc->call = real;
  return is_right;
}

static bool goes_wrong(enum schedule schedule, int kind) {
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (planted != NOTHING) {
      close(STDERR_FILENO);
      alarm(2); /* a hang counts as caught */
    }
    _exit(!attempt(schedule, kind));
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) abort();
  return status != 0;
}

static bool is_caught(enum schedule schedule) {
  int kind = 0;
  while (kind < KINDS && !goes_wrong(schedule, kind)) kind++;
  return kind < KINDS;
}

int main(void) {
  bool passed = true;
  for (planted = NOTHING; planted < PLANTS; planted++) {
    const bool lazy = is_caught(LAZY), adverse = is_caught(ADVERSE);
    printf("%-48s lazy: %-7s adverse: %s\n", names[planted], lazy ? "caught" : "right",
           adverse ? "caught" : "right");
    passed &= (lazy || adverse) == (planted != NOTHING);
  }
  return !passed;
}
