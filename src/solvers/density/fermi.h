/* The Fermi function of a Hermitian matrix whose chemical potential is near 0. */
#ifndef SALVO_SOLVERS_DENSITY_FERMI_H
#define SALVO_SOLVERS_DENSITY_FERMI_H

#include "solvers/projector.h"

/* One expansion serves any mu within this many kT of 0. */
#define LARGEST_SHIFT 3.0

/* Energies are in units of kT. */
struct expansion {
  const salvo_matrix *a; /* the energies are `scale` times its eigenvalues */
  double scale;
  double lowest, highest; /* bounds on them */
  double occupied;        /* or ANY_NUMBER, for mu = 0 */
  salvo_matrix *x;        /* a Hermitian work matrix, for the result */
  int miss;               /* 1 or -1 if mu lies beyond LARGEST_SHIFT; nothing else is then set */
  double shift;           /* mu */
  double entropy;
  /* In the 2-norm: how far X may be from the Fermi function, and how much further for each kT by
   * which the energies are off. Both allow for what that does to mu. */
  double error, sensitivity;
  double residual; /* the Frobenius norm of what the filter has changed in the series */
};

/* For the series. */
double fermi_tolerance(const struct solver *solver);

/* Further than this many kT from mu, a state's entropy is below that tolerance. */
double fermi_saturation(const struct solver *solver);

/* Collective. */
salvo_status fermi_expand(struct solver *solver, struct expansion *expansion);

#endif
