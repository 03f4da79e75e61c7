/* Lanczos's recurrence, and the quick estimates that it gives. All calls are collective. */
#ifndef SALVO_SOLVERS_LANCZOS_H
#define SALVO_SOLVERS_LANCZOS_H

#include "solvers/solver.h"
#include "solvers/tridiagonal.h"
#include "solvers/vectors.h"

/* A check must not share the blind spots of the estimate that it checks, so each use has its own
 * random vector. Probes take the seeds from the last on. */
enum seed { SEED_BOUNDS, SEED_NORM, SEED_PROOF, SEED_SURVEY, SEED_PROBES };

/* A proof overlooks a state if the start has less than this of its usual share of it. */
#define MISSED_SHARE 1e-4

struct lanczos {
  /* The caller sets these three. The Hermitian operator is `first`, and then `second` if given. */
  const struct expression *first, *second;
  int most_steps;
  struct tridiagonal projection;
  struct ritz_pair *pairs; /* after lanczos_solve() */
  bool is_exhausted;       /* the vectors span an invariant subspace */
  double *scalars;         /* room to read those of the vectors */
  struct vectors vectors;
  struct scope scope;
};

struct spectrum {
  double lowest, highest;          /* Ritz values, which lie inside it */
  double lower_bound, upper_bound; /* those, moved outwards */
  double residual;                 /* the larger of the two Ritz pairs' */
};

/* Close it also after a failure. */
salvo_status lanczos_open(struct lanczos *lanczos, enum seed seed);

/* Returns the status. */
salvo_status lanczos_close(struct lanczos *lanczos, salvo_status status);

static inline bool lanczos_has_ended(const struct lanczos *lanczos) {
  return lanczos->is_exhausted || lanczos->projection.size == lanczos->most_steps;
}

/* Goes on until it has taken this many steps in all, or has ended. */
salvo_status lanczos_advance(struct lanczos *lanczos, int steps);

/* Local. Finds the Ritz pairs. The bounds are the extreme values, moved by their residuals. */
struct spectrum lanczos_solve(struct lanczos *lanczos);

/* The number of steps after which to look again, so that solving costs little. */
static inline int lanczos_next_look(const struct lanczos *lanczos) {
  return lanczos->projection.size + 1 + lanczos->projection.size / 8;
}

/* The spectrum as this many steps see it. */
salvo_status lanczos_estimate(struct lanczos lanczos, enum seed seed, struct spectrum *spectrum);

/* For scaling a Hermitian matrix. The bounds are generous estimates, so check the result that rests
 * on them. After solver_widen() they are rigorous. Bounds that the spectrum already has stay, if a
 * few steps show that they fit. */
salvo_status lanczos_revise(struct solver *solver, const salvo_matrix *matrix,
                            struct spectrum *spectrum);

static inline salvo_status lanczos_enclose(struct solver *solver, const salvo_matrix *matrix,
                                           struct spectrum *spectrum) {
  *spectrum = (struct spectrum){0};
  return lanczos_revise(solver, matrix, spectrum);
}

/* Whether a run of its own proves that no eigenvalue lies beyond these two. */
salvo_status lanczos_prove_bounds(struct solver *solver, const salvo_matrix *matrix, double lowest,
                                  double highest, bool *is_proven);

#endif
