/* A solver checks its result. If the check fails, it tries again with a finer filter or with
 * rigorous bounds on the spectrum, until neither is left. */
#ifndef SALVO_SOLVERS_ATTEMPTS_H
#define SALVO_SOLVERS_ATTEMPTS_H

#include "solvers/solver.h"

/* Rounding outweighs this filter, which still keeps a matrix sparse. */
#define FINEST_FILTER 1e-18

/* Collective. Repeats an attempt that has failed after a change by one of the calls below, and
 * first destroys that attempt's work matrices. */
salvo_status solver_persist(struct solver *solver, salvo_status (*attempt)(void *), void *state);

/* Whether only rounding is left. */
bool solver_is_tight(const struct solver *solver);

/* Multiplies the filter by this factor or a smaller one, and drops the tolerance. Returns false if
 * it is tight already. */
bool solver_tighten(struct solver *solver, double factor);

/* Makes lanczos_enclose() rigorous. Returns false if it is already. */
bool solver_widen(struct solver *solver);

/* The error bound that a success may have, unless rounding leaves more. */
double solver_error_allowed(const struct solver *solver);

/* Whether a result with this error stands. If not, tightens the filter as far as seems needed. With
 * only rounding left, any error below SETTLED stands. */
bool solver_accepts(struct solver *solver, double error, double allowed);

#endif
