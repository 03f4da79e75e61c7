/* A first look at a problem that has a temperature. */
#ifndef SALVO_SOLVERS_DENSITY_SURVEY_H
#define SALVO_SOLVERS_DENSITY_SURVEY_H

#include "solvers/density/density.h"

/* Collective. Makes the guess. Where the gap is so wide that the temperature does not matter, it
 * finds P instead. Otherwise it may use a coarser filter. */
salvo_status survey(struct density *density, bool may_coarsen, bool *has_found_p);

/* The clearance of such a gap, and whether the guess has it. */
double wide_clearance(const struct density *density);
bool expects_wide_gap(const struct density *density);

#endif
