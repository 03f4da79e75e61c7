/* When neighbouring lines, which are block rows or block columns, are better multiplied as one.
 *
 * A line joins the run before it if the products that this saves outweigh the zeros that it adds.
 * That is judged by how much it has in common with the lines before. */
#ifndef SALVO_ENGINE_LIKENESS_H
#define SALVO_ENGINE_LIKENESS_H

#include "base/log_norm.h"

/* Under a filter, a block takes part in more products the further its log-norm lies above `lowest`.
 */
static inline int16_t weight_of(int32_t log_norm, int32_t lowest) {
  enum { HEAVIEST = 64 * UNITS_PER_OCTAVE };
  return (int16_t)min64(max64((int64_t)log_norm - lowest, 0), HEAVIEST);
}

/* A line's total weight, and how much of it is also in the previous line, and in either of the
 * previous two. */
struct likeness {
  int64_t weight, shared[2];
};

/* Adds a block that stands for so many, with the weights at its place in the two previous lines. */
static inline void add_likeness(struct likeness *line, int64_t times, int64_t weight,
                                int64_t previous, int64_t further) {
  line->weight += times * weight;
  line->shared[0] += times * min64(weight, previous);
  line->shared[1] += times * min64(weight, max64(previous, further));
}

/* Some consecutive lines, with their weight in each operand. */
struct run {
  double weight[SIDES];
  int64_t size, lines;
};

/* `overhead` is what a product costs beside its arithmetic, as a further edge. */
static inline double run_work(struct run run, double overhead) {
  return run.weight[SIDE_A] * run.weight[SIDE_B] * ((double)run.size + overhead);
}

/* The run with a further line, which is NULL for an operand that lacks the dimension. An empty run
 * is all zeros. */
static inline struct run run_with(struct run run, const struct likeness *const line[SIDES],
                                  int64_t size) {
  for (int side = 0; side < SIDES; side++) {
    const int64_t shared = line[side] && run.lines > 0 ? line[side]->shared[run.lines > 1] : 0;
    run.weight[side] = line[side] ? run.weight[side] + (double)(line[side]->weight - shared) : 1;
  }
  return (struct run){{run.weight[SIDE_A], run.weight[SIDE_B]}, run.size + size, run.lines + 1};
}

static inline bool run_fits(struct run run, int64_t edge) {
  return max64(run.size, run.lines) <= edge;
}

static inline bool joining_pays(struct run open, struct run alone, struct run joined,
                                double overhead) {
  return run_work(joined, overhead) <= run_work(open, overhead) + run_work(alone, overhead);
}

#endif
