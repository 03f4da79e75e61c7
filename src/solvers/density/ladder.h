/* Squeezes a spectrum, but for the energies near mu. The Fermi function of the result is smooth
 * enough for a short series, whatever the temperature. Energies are in kT, and mu is near 0.
 *
 * Each step is the parabola y -> y - y^2 / 2v, with its vertex v on the spectrum's longer side. It
 * folds the energies beyond v back. That does no harm while they stay outside the window around mu,
 * because there the occupations are 0 or 1. */
#ifndef SALVO_SOLVERS_DENSITY_LADDER_H
#define SALVO_SOLVERS_DENSITY_LADDER_H

#include "solvers/solver.h"

/* So many steps suffice for energies up to that size. */
enum { MOST_RUNGS = 96 };
#define LARGEST_ENERGY 1e12

struct ladder {
  int steps;
  double vertices[MOST_RUNGS];
  double middle, radius; /* of the energies after the last step, which then go to [-1, 1] */
};

/* The energies within `window` of 0 stay distinct. */
struct ladder ladder_plan(double lowest, double highest, double window);

/* The energy nearest to 0 that the ladder takes to y. */
double ladder_origin(const struct ladder *ladder, double y);

/* Collective. Takes y through the steps. `drift` is how far the filter has moved the energies near
 * 0, in the 2-norm and from below. */
salvo_status ladder_climb(struct solver *solver, const struct ladder *ladder, salvo_matrix *y,
                          double *drift);

#endif
