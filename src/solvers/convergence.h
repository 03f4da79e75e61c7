/* The rule for stopping an iteration. */
#ifndef SALVO_SOLVERS_CONVERGENCE_H
#define SALVO_SOLVERS_CONVERGENCE_H

#include "solvers/residual.h"

/* An iteration whose error is a matrix with a 2-norm of at most 1, in exact arithmetic. */
struct convergence {
  const char *stage;
  int64_t iteration;
  /* Of the error. Where its 2-norm has not been measured, the Frobenius norm stands in. */
  struct norms now, before;
  /* In exact arithmetic, each eigenvalue of the next error is at most `factor` times the square of
   * that of an earlier error, which had these norms. The caller sets both, or leaves the factor 0.
   */
  double factor;
  struct norms earlier;
  bool is_done, has_diverged;
};

/* Every eigenvalue is on its way to the right limit. */
static inline bool is_settled(const struct convergence *convergence) {
  return convergence->now.spectral < SETTLED;
}

static inline void expect_squaring(struct convergence *convergence, double factor,
                                   struct norms earlier) {
  convergence->factor = factor;
  convergence->earlier = earlier;
}

/* The Frobenius norm that the step which expect_squaring() announced leaves in exact arithmetic. */
static inline double expected_error(const struct convergence *convergence) {
  return convergence->factor * convergence->earlier.frobenius * convergence->earlier.frobenius;
}

/* That step leaves nothing but the filter's noise. Forming its error would only confirm that. */
static inline bool step_is_the_last(const struct solver *solver,
                                    const struct convergence *convergence) {
  return convergence->factor > 0 && expected_error(convergence) < solver->filter;
}

/* Collective. Begins the next iteration: measures and reports its error, and judges it. Fails after
 * too many. */
salvo_status convergence_judge(struct solver *solver, struct convergence *convergence,
                               const salvo_matrix *error, const salvo_matrix *iterate);

#endif
