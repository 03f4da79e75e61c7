/* The way to an orthonormal basis and back, through a Z with Z^H S Z = I. All calls are
 * collective. */
#ifndef SALVO_SOLVERS_DENSITY_BASIS_H
#define SALVO_SOLVERS_DENSITY_BASIS_H

#include "solvers/solver.h"

/* In an orthonormal basis, all matrices are NULL. */
struct basis {
  /* The caller sets these three. Z is the caller's root, and the guess an earlier Z; either may be
   * NULL. */
  const salvo_matrix *s, *z, *guess;
  const salvo_matrix *z_adjoint;
  salvo_matrix *own_root;                  /* for when Z is missing, or too rough */
  salvo_matrix *refined, *refined_adjoint; /* from the guess */
  double s_scale;                          /* the mean of S's diagonal */
  double error;                            /* the 2-norm of Z^H S Z - I */
  double rounding;    /* what rounding may leave of that, in a Z from elsewhere */
  double root_filter; /* with which the own root was found */
};

/* Checks S and the caller's root, or refines the guess. It makes work matrices that must last. */
salvo_status basis_open(struct solver *solver, struct basis *basis);

/* Computes S^(-1/2), unless there is a Z that suits the attempt's filter. */
salvo_status basis_prepare(struct solver *solver, struct basis *basis);

/* The same basis for products with vectors, perhaps in work matrices. */
salvo_status basis_expand(struct solver *solver, const struct basis *basis, struct basis *expanded);

/* Sets the error and the rounding. */
salvo_status basis_measure(struct solver *solver, struct basis *basis);

/* The 2-norm of Z, from below, in a basis that is ready for products with vectors. */
salvo_status basis_z_norm(const struct basis *basis, double *norm);

/* x = s_scale Z^H x Z. */
salvo_status basis_enter(struct solver *solver, const struct basis *basis, double filter,
                         salvo_matrix *x);

/* x = s_scale Z x Z^H. Unless it is NULL, a = s_scale Z x a Z^H, with the x that was given. */
salvo_status basis_leave(struct solver *solver, const struct basis *basis, salvo_matrix *x,
                         salvo_matrix *a);

#endif
