/* Ways to the projector on a Hermitian matrix's lowest states. All are collective. */
#ifndef SALVO_SOLVERS_PROJECTOR_H
#define SALVO_SOLVERS_PROJECTOR_H

#include "solvers/lanczos.h"

#include <math.h>

struct projection {
  /* A Hermitian work matrix: first (H - centre) / unit, and in the end the projector. */
  salvo_matrix *x;
  double centre, unit;
  struct spectrum spectrum;
  double resolution; /* the smallest gap that counts as one, relative to the spectrum's width */
  double occupied;   /* more than none, and fewer than all */
};

/* What the filter and rounding alone allow of that. */
static inline double filter_resolution(const struct solver *solver) {
  return fmax(4 * solver->options.eps, 1e-10);
}

static inline double energy_of(const struct projection *projection, double eigenvalue) {
  return projection->centre + projection->unit * eigenvalue;
}

static inline salvo_status fail_without_gap(const struct projection *projection,
                                            double eigenvalue) {
  const double width = projection->spectrum.upper_bound - projection->spectrum.lower_bound;
  return FAIL(SALVO_ERROR_NO_GAP,
              "there is no gap above the lowest %.0f states, near the energy %g, or none beyond "
              "the %g that the filter and the error of S^(-1/2) blur",
              projection->occupied, energy_of(projection, eigenvalue),
              projection->resolution * width * projection->unit);
}

/* By TRS4 or TC2, as the options say. */
salvo_status project_by_purifying(struct solver *solver, const struct projection *projection);
salvo_status project_by_sign(struct solver *solver, const struct projection *projection);

#endif
