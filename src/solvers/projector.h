/* Ways to the projector on a Hermitian matrix's lowest states. All are collective. */
#ifndef SALVO_SOLVERS_PROJECTOR_H
#define SALVO_SOLVERS_PROJECTOR_H

#include "solvers/lanczos.h"

#include <math.h>

struct projection {
  salvo_matrix *x; /* a Hermitian work matrix: first H, and in the end the projector */
  struct spectrum spectrum;
  double occupied; /* more than none, and fewer than all */
};

/* The smallest gap that counts as one, relative to the spectrum's width. */
static inline double gap_resolution(const struct solver *solver) {
  return fmax(4 * solver->options.eps, 1e-10);
}

static inline salvo_status fail_without_gap(const struct solver *solver,
                                            const struct projection *projection, double energy) {
  const double width = projection->spectrum.upper_bound - projection->spectrum.lower_bound;
  return FAIL(SALVO_ERROR_NO_GAP,
              "there is no gap above the lowest %.0f states: near the energy %g, the next is less "
              "than %g higher",
              projection->occupied, energy, gap_resolution(solver) * width);
}

/* By TRS4 or TC2, as the options say. */
salvo_status project_by_purifying(struct solver *solver, const struct projection *projection);
salvo_status project_by_sign(struct solver *solver, const struct projection *projection);

#endif
