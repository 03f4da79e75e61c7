/* The blocks and the distribution that a solver works in. All of it is collective. */
#ifndef SALVO_SOLVERS_PLACEMENT_H
#define SALVO_SOLVERS_PLACEMENT_H

#include "solvers/solver.h"

/* Where `pattern` shows that larger blocks or other owners are faster, it replaces each input by a
 * copy in those, which all work matrices then have too. Inputs may be NULL. solver_draft() brings a
 * result back. */
salvo_status solver_place_inputs(struct solver *solver, const salvo_matrix *pattern,
                                 const salvo_matrix **const *inputs, int count);

/* Before a product. An input says little about how far the iterates will reach, so whenever they
 * have filled in further, the work matrices may move to other owners. Their handles stay. */
salvo_status solver_review_placement(struct solver *solver, const salvo_matrix *a,
                                     const salvo_matrix *b);

#endif
