#include "perf_case.h"
#include "run.h"
#include "world.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

static const int shapes[MATRICES][2] = {{DIM_M, DIM_K}, {DIM_K, DIM_N}, {DIM_M, DIM_N}};

/* Generating the matrices takes memory block by block, so a garbled dimension would fill the
 * machine before anything failed. Both figures err on the side of trying. */
static enum outcome check_memory(const struct perf_case *perf, const char *path) {
  static const double element_bytes[] = {[SALVO_FLOAT] = 4,
                                         [SALVO_DOUBLE] = 8,
                                         [SALVO_COMPLEX_FLOAT] = 8,
                                         [SALVO_COMPLEX_DOUBLE] = 16};
  const double index_bytes = 12, gib = 0x1p30;
  const long pages = sysconf(_SC_PHYS_PAGES);
  double needed = 0, present = pages > 0 ? (double)pages * (double)sysconf(_SC_PAGESIZE) : HUGE_VAL;
  world_sum(&present, 1);
  for (int which = 0; which < MATRICES; which++) {
    const struct dimension *x = &perf->dims[shapes[which][0]], *y = &perf->dims[shapes[which][1]];
    needed += (1 - fmax(perf->absent[perf_model(perf, which)], 0)) *
              (element_bytes[perf->type] * (double)(x->elements * y->elements) +
               index_bytes * (double)(x->blocks * y->blocks));
  }
  if (needed <= present) return SUCCEEDED;
  return COMPLAIN(FAILED,
                  "%s: with M, N, K = %" PRId64 ", %" PRId64 ", %" PRId64
                  ", the matrices need %.1f GiB of memory, but the ranks have at most %.1f GiB",
                  path, perf->dims[DIM_M].elements, perf->dims[DIM_N].elements,
                  perf->dims[DIM_K].elements, needed / gib, present / gib);
}

static enum outcome create(const struct perf_case *perf, salvo_grid *grid, int which,
                           salvo_matrix **matrix) {
  static const char *const names[MATRICES] = {"A", "B", "C"};
  const bool transposed = which != MATRIX_C && perf->op[which] != SALVO_OP_NONE;
  const struct dimension *rows = &perf->dims[shapes[which][transposed]];
  const struct dimension *cols = &perf->dims[shapes[which][!transposed]];
  salvo_distribution *distribution = NULL;
  CALL(salvo_distribution_create(grid, rows->blocks, cols->blocks, rows->sizes, cols->sizes, NULL,
                                 NULL, &distribution));
  CALL(salvo_matrix_create(distribution, names[which], perf->type, SALVO_GENERAL, matrix));
  return perf_generate(perf, which, *matrix);
}

static enum outcome restore_c(struct run *run, const void *perf) {
  return perf_generate(perf, MATRIX_C, run->c);
}

static enum outcome multiply(struct run *run, const struct perf_case *perf, int64_t repeats) {
  salvo_grid *grid = NULL;
  CALL(salvo_grid_create(run->context, 0, perf->grid_cols, NULL, &grid));
  STEP(create(perf, grid, MATRIX_A, &run->a));
  STEP(create(perf, grid, MATRIX_B, &run->b));
  STEP(create(perf, grid, MATRIX_C, &run->c));
  say_matrix("A", run->a);
  say_matrix("B", run->b);
  const struct product_call call = {.op_a = perf->op[MATRIX_A],
                                    .op_b = perf->op[MATRIX_B],
                                    .alpha = perf->alpha,
                                    .beta = perf->beta,
                                    .options = {.size = sizeof call.options,
                                                .eps = run->arguments.eps,
                                                .rows = &perf->dims[DIM_M].limit,
                                                .cols = &perf->dims[DIM_N].limit,
                                                .inner = &perf->dims[DIM_K].limit,
                                                .retain_sparsity = perf->retain_sparsity},
                                    .restore = restore_c,
                                    .state = perf};
  return time_product(run, &call, repeats);
}

/* False for a NaN. */
static bool matches(double value, double reference, double tolerance, double filtered) {
  return fabs(value - reference) <= tolerance * fmax(fabs(reference), tolerance) + filtered;
}

static enum outcome check(const struct run *run, const struct perf_case *perf,
                          struct measures found) {
  if (!perf->check) return SUCCEEDED;
  /* The references are those without a filter, which may move each block by 2 eps, and so C by
   * this. */
  const struct dimension *m = &perf->dims[DIM_M], *n = &perf->dims[DIM_N];
  const double shift = 2 * run->arguments.eps * sqrt((double)m->blocks * (double)n->blocks);
  const double elements = (double)m->elements * (double)n->elements;
  if (matches(found.squares, perf->checksum, perf->tolerance,
              shift * (2 * sqrt(fabs(perf->checksum)) + shift)) &&
      matches(found.weighted, perf->checksum_pos, perf->tolerance,
              shift * sqrt(elements) * log(elements))) {
    say("check         passed%s", shift > 0 ? ", within what the filter allows" : "");
    return SUCCEEDED;
  }
  return COMPLAIN(CHECK_FAILED,
                  "%s: the check failed: the checksums are %.14E and %.14E, but should be within "
                  "%g of %.14E and %.14E",
                  run->arguments.files[0], found.squares, found.weighted, perf->tolerance,
                  perf->checksum, perf->checksum_pos);
}

static enum outcome run_case(struct run *run, struct perf_case *perf) {
  STEP(perf_case_read(perf, run->arguments.files[0], salvo_context_ranks(run->context)));
  const int64_t repeats = run->arguments.repeats ? run->arguments.repeats : perf->repeats;
  struct measures found = {0};
  if (repeats > 0) {
    STEP(check_memory(perf, run->arguments.files[0]));
    STEP(multiply(run, perf, repeats));
    found = measure(run->c);
  }
  say("checksum      %.14E", found.squares);
  say("checksum_pos  %.14E", found.weighted);
  const struct result results[] = {{"checksum", found.squares}, {"checksum_pos", found.weighted}};
  STEP(write_json(run, results, 2));
  return check(run, perf, found);
}

enum outcome command_perf(struct run *run) {
  struct perf_case perf;
  const enum outcome outcome = run_case(run, &perf);
  perf_case_free(&perf);
  return outcome;
}
