#include "solvers/density/warm_start.h"

#include "base/sized.h"
#include "solvers/attempts.h"

#include <float.h>
#include <math.h>

/* A filter whose error was this far below the allowed one is doubled for the next call. */
#define SPARE_ACCURACY 30

static salvo_status check_factor(const struct density *d, const salvo_matrix *factor,
                                 const salvo_matrix *p, const salvo_matrix *w) {
  TRY(check_target(d->h, factor));
  TRY(check_conformity(SALVO_OP_NONE, d->h, factor));
  if (factor->symmetry != SALVO_GENERAL)
    return FAIL(SALVO_ERROR_ARGUMENT, "the inverse factor \"%s\" must be a general matrix",
                factor->name);
  if (factor == d->h || factor == d->basis.s || factor == d->basis.z || factor == p || factor == w)
    return FAIL(SALVO_ERROR_ARGUMENT, "the inverse factor \"%s\" is also another argument",
                factor->name);
  return SALVO_SUCCESS;
}

/* Such a number can be squared. */
static bool is_moderate(double energy) {
  return isless(fabs(energy), 1e153);
}

salvo_status warm_start_take(struct density *d, const salvo_matrix *p, const salvo_matrix *w) {
  struct solver *solver = d->solver;
  const salvo_warm_start *warm = &solver->warm_start;
  if (warm->inverse_factor) TRY(check_factor(d, warm->inverse_factor, p, w));
  if (d->basis.s && !d->basis.z) d->basis.guess = warm->inverse_factor;
  if (warm->calls == 0 || !is_moderate(warm->chemical_potential)) return SALVO_SUCCESS;
  d->guess = (struct guess){.is_known = true, .mu = warm->chemical_potential};
  d->guess_is_inherited = true;
  if (is_moderate(warm->gap)) d->guess.clearance = fmax(warm->gap / 2, 0);
  if (is_moderate(warm->lowest) && is_moderate(warm->highest))
    d->guess.lowest = warm->lowest, d->guess.highest = warm->highest;
  if (isgreater(warm->tightening, 0) && warm->tightening < 1 && solver->filter > FINEST_FILTER)
    solver->filter = fmax(warm->tightening * solver->filter, FINEST_FILTER);
  return SALVO_SUCCESS;
}

salvo_status warm_start_draft(struct density *d, salvo_matrix **factor) {
  struct solver *solver = d->solver;
  const struct basis *b = &d->basis;
  salvo_warm_start *warm = &solver->warm_start;
  const double eps = solver->options.eps;
  const bool has_spare = SPARE_ACCURACY * solver->result.error_bound < solver_error_allowed(solver);
  const bool is_fresh = b->z != b->refined || warm->calls == 0;
  *warm = (salvo_warm_start){
      .inverse_factor = warm->inverse_factor,
      .calls = warm->calls < INT64_MAX ? max64(warm->calls, 0) + 1 : INT64_MAX,
      .chemical_potential = d->guess.mu,
      .gap = 2 * d->guess.clearance,
      .lowest = d->guess.lowest,
      .highest = d->guess.highest,
      .tightening = eps > 0 ? fmin((has_spare ? 2 : 1) * solver->filter / eps, 1) : 1,
      .fresh_occupancy = is_fresh ? 0 : warm->fresh_occupancy};
  *factor = NULL;
  if (!warm->inverse_factor || !b->z) return SALVO_SUCCESS;
  struct block_count count;
  TRY(solver_matrix_like(solver, b->z, SALVO_GENERAL, factor));
  TRY(salvo_matrix_copy(b->z, *factor));
  TRY(matrix_count_blocks(*factor, &count));
  if (!isgreater(warm->fresh_occupancy, 0)) warm->fresh_occupancy = count.occupancy;
  TRY(solver_draft(solver, *factor, warm->inverse_factor, factor));
  (*factor)->root_error = fmax(b->z == b->refined ? b->z->root_error : b->error, DBL_MIN);
  return SALVO_SUCCESS;
}

void warm_start_commit(const struct solver *solver, salvo_matrix *factor) {
  if (factor) matrix_swap(solver->warm_start.inverse_factor, factor);
  if (solver->options.warm_start)
    sized_export(solver->options.warm_start, SIZE_THROUGH(salvo_warm_start, fresh_occupancy),
                 &solver->warm_start, sizeof solver->warm_start);
}
