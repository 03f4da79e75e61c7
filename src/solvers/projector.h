/* Ways to the projector on a Hermitian matrix's lowest states. All are collective. */
#ifndef SALVO_SOLVERS_PROJECTOR_H
#define SALVO_SOLVERS_PROJECTOR_H

#include "solvers/lanczos.h"

struct projection {
  const salvo_matrix *h; /* (H - centre) / unit, in an orthonormal basis */
  double centre, unit;
  double occupied; /* more than none and fewer than all; or ANY_NUMBER, for the states below mu */
  struct spectrum spectrum; /* it may begin with bounds that are a guess */
  double blur;              /* by which h's eigenvalues may be off */
  double resolution; /* the smallest gap that this attempt can see, over the spectrum's width */
  /* The results. X is a Hermitian work matrix, and so is the error X - X X, which is empty if it
   * was not formed. h's gap, as the iteration saw it, is mu - clearance to mu + clearance. */
  salvo_matrix *x, *error;
  double mu, clearance;
  struct metal_watch {
    bool is_off;
    double first_blocks, last_blocks;
    double undecided; /* Tr(X - X X) at the latest survey; 0 before the first */
  } watch;
};

enum { ANY_NUMBER = -1 };

static inline double energy_of(const struct projection *projection, double eigenvalue) {
  return projection->centre + projection->unit * eigenvalue;
}

static inline double eigenvalue_of(const struct projection *projection, double energy) {
  return (energy - projection->centre) / projection->unit;
}

static inline double width_of(const struct projection *projection) {
  return projection->spectrum.upper_bound - projection->spectrum.lower_bound;
}

/* Encloses the spectrum, and makes the two work matrices. h's eigenvalues are uncertain by
 * `relative_error` times the largest, plus `absolute_error`. */
salvo_status projection_prepare(struct solver *solver, struct projection *projection,
                                double relative_error, double absolute_error);

/* The number of X's eigenvalues near 1, less the occupied states, as far as the filter tells. */
salvo_status projection_excess(const struct projection *projection, double *excess);

/* Prepares another attempt, if a finer filter would show a narrower gap. */
void seek_narrower_gap(struct solver *solver, const struct projection *projection);

/* These two end an attempt, and prepare another if that may help. */
salvo_status fail_without_gap(struct solver *solver, const struct projection *projection);
salvo_status fail_by_divergence(struct solver *solver, const char *stage);

/* By TRS4 or TC2, as the options say. */
salvo_status project_by_purifying(struct solver *solver, struct projection *projection);
salvo_status project_by_sign(struct solver *solver, struct projection *projection);

/* Tries the projection's mu, by the sign. A clearance that is given is taken for a guess, and the
 * iteration gives up soon after it should have converged. */
salvo_status project_at_mu(struct solver *solver, struct projection *projection, bool *is_found);

struct location {
  double smearing; /* TRS4 ends when its occupations fall from 0.9 to 0.1 within twice this */
  double wide;     /* a gap that shows this clearance is worth its projector */
  double filter;   /* for the steps after such a gap is ruled out */
};

/* Guesses mu, for any real number of states. In a wide gap, it finds the projector too. */
salvo_status locate_by_purifying(struct solver *solver, struct projection *projection,
                                 struct location how, bool *has_projector);

#endif
