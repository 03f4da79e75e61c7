#ifndef SALVO_SOLVERS_DENSITY_THERMAL_H
#define SALVO_SOLVERS_DENSITY_THERMAL_H

#include "solvers/density/density.h"

/* Collective. One attempt at the density matrix, with a temperature above 0. */
salvo_status find_thermal_state(struct density *density);

#endif
