#include "solvers/attempts.h"

#include <math.h>

/* A second attempt aims this far below the allowed error, so that it is the last. */
#define AIM 0.1

/* An error near 1 says little about the filter that would do. */
#define SMALLEST_FACTOR 1e-4

/* No other attempt can mend a cancellation, or a failure of memory, MPI or a device. */
static bool may_be_mended(salvo_status status) {
  return status == SALVO_ERROR_NOT_CONVERGED || status == SALVO_ERROR_NOT_POSITIVE_DEFINITE ||
         status == SALVO_ERROR_SINGULAR || status == SALVO_ERROR_NO_GAP ||
         status == SALVO_ERROR_FILL_IN;
}

salvo_status solver_persist(struct solver *solver, salvo_status (*attempt)(void *), void *state) {
  const int mark = solver->work_count;
  for (;;) {
    solver->may_retry = solver->wants_precision = false;
    const salvo_status status = attempt(state);
    const bool retries = may_be_mended(status) && solver->may_retry;
    solver->may_retry = false;
    if (!retries) return status;
    solver_unwind(solver, mark);
  }
}

bool solver_is_tight(const struct solver *solver) {
  return solver->filter <= FINEST_FILTER && solver->tolerance == 0;
}

bool solver_tighten(struct solver *solver, double factor) {
  solver->wants_precision = solver_is_tight(solver);
  if (solver->wants_precision) return false;
  /* Ever longer strides, in case that the error is not the filter's. */
  const double stride = pow(0.1, 1 + solver->tightenings * solver->tightenings);
  const double filter = solver->filter * fmin(fmax(factor, SMALLEST_FACTOR), stride);
  solver->filter = fmin(solver->filter, fmax(filter, FINEST_FILTER));
  solver->tolerance = 0;
  solver->tightenings++;
  solver->may_retry = true;
  return true;
}

bool solver_widen(struct solver *solver) {
  if (solver->needs_rigorous_bounds) return false;
  solver->needs_rigorous_bounds = solver->may_retry = true;
  return true;
}

/* The root is there because the error in the energy is the square of a rotation's. */
double solver_error_allowed(const struct solver *solver) {
  const double eps = solver->options.eps;
  return fmin(fmax(fmax(1000 * eps, sqrt(eps)), 10 * solver->options.tolerance), SETTLED);
}

bool solver_accepts(struct solver *solver, double error, double allowed) {
  allowed = fmin(allowed, SETTLED);
  return error <= allowed || (!solver_tighten(solver, AIM * allowed / error) && error < SETTLED);
}
