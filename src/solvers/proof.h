#ifndef SALVO_SOLVERS_PROOF_H
#define SALVO_SOLVERS_PROOF_H

#include "solvers/projector.h"

/* That P is the density matrix of H and S. Z^H S Z is I, and those three are NULL in an
 * orthonormal basis. All are as solver_expand() gives them, but for H and P. */
struct claim {
  const salvo_matrix *h, *s, *z, *z_adjoint, *p;
  const struct projection *projection; /* that gave P */
  double scale; /* of the caller's residual and error, over the projector's */
};

/* Collective. Sets the result's residual and error bound. If they do not suffice, fails and
 * prepares another attempt. */
salvo_status prove_projector(struct solver *solver, struct claim claim);

#endif
