/* P = Z X Z^H, where X holds the occupations of the states of Z^H H Z. What the ways to X share is
 * here, and all of it is collective. */
#ifndef SALVO_SOLVERS_DENSITY_DENSITY_H
#define SALVO_SOLVERS_DENSITY_DENSITY_H

#include "solvers/density/basis.h"
#include "solvers/projector.h"

#include <math.h>

/* What is thought to hold for the spectrum, in H's units. */
struct guess {
  bool is_known;
  double mu, clearance;   /* no level is that near to mu */
  double lowest, highest; /* unknown if equal */
};

struct density {
  struct solver *solver;
  const salvo_matrix *h;
  struct basis basis;
  double temperature;
  double occupied, mu; /* mu is given if the first is ANY_NUMBER */
  bool wants_w;
  struct guess guess;
  bool guess_is_inherited; /* from an earlier call, and so perhaps stale */
  salvo_matrix *p, *w;     /* the attempt's results */
};

static inline bool is_mu_given(const struct density *d) {
  return d->occupied == ANY_NUMBER;
}

/* What is left of the guess's clearance at the mu that is given, if one is. */
static inline double expected_clearance(const struct density *d) {
  return fmax(d->guess.clearance - (is_mu_given(d) ? fabs(d->mu - d->guess.mu) : 0), 0);
}

/* Begins a projection, whose h is the work matrix `a` = Z^H (H - centre S) Z / unit. That leaves P
 * as it is. The filter is then relative, and Z's error is not multiplied by a large constant in the
 * energies. With a temperature above 0, the filter resolves it. */
salvo_status density_orthonormalise(struct density *density, double centre, double temperature,
                                    salvo_matrix **a, struct projection *projection);

/* The same at the mean energy and without a temperature, followed by projection_prepare(). */
salvo_status density_begin_projection(struct density *density, salvo_matrix **a,
                                      struct projection *projection);

/* By how much forming `a` may have moved each of its eigenvalues, through rounding alone. */
double centring_error(const struct projection *projection);

/* Turns the projection's x into P, and `a` into W if that is wanted. */
salvo_status density_leave_basis(struct density *density, const struct projection *projection,
                                 salvo_matrix *a);

/* Gives the basis for products with vectors, and refuses an S whose asymmetry matters. */
salvo_status density_begin_proof(const struct density *density, struct basis *expanded);

/* Checks W, if there is one, against P and H. `basis` is the expanded one. */
salvo_status density_prove_w(const struct density *density, const struct basis *basis,
                             const struct projection *projection);

#endif
