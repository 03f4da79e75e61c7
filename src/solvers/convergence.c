/* An error that is twice what exact arithmetic would leave is at least half noise, which further
 * steps do not remove. That must hold in the 2-norm too. The noise's Frobenius norm grows with the
 * matrix, and in a large one it would hide a state that is far from its limit. */
#include "solvers/convergence.h"

#include <float.h>
#include <math.h>

enum { NOISE_FACTOR = 10, DIVERGENCE_FACTOR = 10 };

/* Further steps no longer help the bulk of the states. */
static bool has_stalled(const struct convergence *c) {
  return c->factor > 0 && c->now.frobenius > fmin(2 * expected_error(c), c->earlier.frobenius / 2);
}

/* Decides by the 2-norm, and measures it only where this step's verdict or the next needs it. */
static salvo_status judge_each_state(struct solver *solver, struct convergence *c,
                                     const salvo_matrix *error) {
  const double residual = c->now.frobenius, filter = solver->filter;
  const double left = c->factor * c->earlier.spectral * c->earlier.spectral;
  const bool may_be_noise =
      residual <= NOISE_FACTOR * filter * sqrt((double)solver->iterate.blocks);
  c->is_done = has_stalled(c) && is_settled(c) && left <= 2 * filter;
  if (c->is_done) return SALVO_SUCCESS;
  if (has_stalled(c) ? filter > 0 : may_be_noise && residual * residual > filter / 2)
    TRY(matrix_spectral_norm(solver, error, &c->now.spectral));
  c->is_done =
      has_stalled(c) && is_settled(c) && (left <= 2 * filter || c->now.spectral > 2 * left);
  return SALVO_SUCCESS;
}

salvo_status convergence_judge(struct solver *solver, struct convergence *c,
                               const salvo_matrix *error, const salvo_matrix *iterate) {
  double residual = 0;
  TRY(solver_check_iterations(solver, c->stage, c->iteration, c->now.frobenius));
  TRY(salvo_matrix_norm(error, SALVO_NORM_FROBENIUS, &residual));
  TRY(solver_report(solver, c->stage, ++c->iteration, residual, iterate));
  c->before = c->now;
  c->now = (struct norms){residual, residual};
  c->has_diverged = !islessequal(residual, DIVERGENCE_FACTOR * sqrt(solver->dimension));
  c->is_done = !c->has_diverged && is_settled(c) &&
               residual <= fmax(solver->tolerance, fmax(solver->filter, DBL_EPSILON));
  if (!c->has_diverged && !c->is_done) TRY(judge_each_state(solver, c, error));
  c->factor = 0;
  return SALVO_SUCCESS;
}
