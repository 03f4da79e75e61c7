#ifndef SALVO_SOLVERS_DENSITY_REFINE_H
#define SALVO_SOLVERS_DENSITY_REFINE_H

#include "solvers/density/basis.h"

/* Collective. Makes the basis's Z from its guess, or leaves it NULL if the guess is of no use. */
salvo_status refine_guess(struct solver *solver, struct basis *basis);

#endif
