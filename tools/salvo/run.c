#include "run.h"

#include "world.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static enum outcome repeat(struct run *run, const struct product_call *call, int64_t repeats,
                           double *seconds) {
  for (int64_t i = 0; i < repeats; i++) {
    if (i > 0 && call->restore) STEP(call->restore(run, call->state));
    world_barrier();
    const double start = now();
    CALL(salvo_multiply(call->op_a, call->op_b, call->alpha, run->a, run->b, call->beta, run->c,
                        &call->options, &run->flop));
    seconds[i] = now() - start;
  }
  STEP(agree(salvo_matrix_place(run->c, SALVO_MEMORY_HOST)));
  world_max(seconds, (int)repeats);
  qsort(seconds, (size_t)repeats, sizeof *seconds, ascending);
  run->seconds = (seconds[(repeats - 1) / 2] + seconds[repeats / 2]) / 2;
  say_matrix("C", run->c);
  say("flop          %" PRId64, run->flop);
  say("seconds       %.6f (median of %" PRId64 "; %.6f to %.6f)", run->seconds, repeats, seconds[0],
      seconds[repeats - 1]);
  say("GFLOP/s       %.3f", 1e-9 * (double)run->flop / run->seconds);
  return SUCCEEDED;
}

enum outcome time_product(struct run *run, const struct product_call *call, int64_t repeats) {
  double *seconds = calloc((size_t)repeats, sizeof *seconds);
  const enum outcome outcome = world_all(seconds != NULL)
                                   ? repeat(run, call, repeats, seconds)
                                   : COMPLAIN(FAILED, "no memory for %" PRId64 " timings", repeats);
  free(seconds);
  return outcome;
}

void say_matrix(const char *letter, salvo_matrix *matrix) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_distribution_info layout = {.size = sizeof layout};
  salvo_matrix_get_info(matrix, &info);
  salvo_distribution_get_info(info.distribution, &layout);
  double blocks = (double)info.local_blocks;
  world_sum(&blocks, 1);
  const double places = (double)layout.block_rows * (double)layout.block_cols;
  say("%-13s %" PRId64 " x %" PRId64 " in %" PRId64 " x %" PRId64 " blocks, %.0f present (%.3g %%)",
      letter, layout.rows, layout.cols, layout.block_rows, layout.block_cols, blocks,
      places > 0 ? 100 * blocks / places : 0);
}
