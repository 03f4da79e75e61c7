/* What passes from one call to the next, through the caller's salvo_warm_start. */
#ifndef SALVO_SOLVERS_DENSITY_WARM_START_H
#define SALVO_SOLVERS_DENSITY_WARM_START_H

#include "solvers/density/density.h"

/* Takes the numbers that make sense, and checks the inverse factor against the call's matrices. */
salvo_status warm_start_take(struct density *density, const salvo_matrix *p, const salvo_matrix *w);

/* Collective. Prepares the solver's copy, and a draft of the inverse factor, which may be NULL. */
salvo_status warm_start_draft(struct density *density, salvo_matrix **factor);

/* Hands both to the caller. */
void warm_start_commit(const struct solver *solver, salvo_matrix *factor);

#endif
