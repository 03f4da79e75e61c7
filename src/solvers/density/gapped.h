/* The density matrix where the occupations are 0 or 1. All calls are collective. */
#ifndef SALVO_SOLVERS_DENSITY_GAPPED_H
#define SALVO_SOLVERS_DENSITY_GAPPED_H

#include "solvers/density/density.h"

/* One attempt, without a temperature, or with no states or all of them. */
salvo_status find_ground_state(struct density *density);

/* The projector below the given mu. The projection's clearance is a guess, or 0. */
salvo_status project_below_mu(const struct density *density, struct projection *projection,
                              bool *is_found);

/* Turns a projector into P and W, and proves them. `a` is the projection's h. */
salvo_status conclude_in_gap(struct density *density, const struct projection *projection,
                             salvo_matrix *a);

#endif
