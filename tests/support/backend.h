/* The tests run on each back end. A program links backend_cpu.c or backend_sim.c. */
#ifndef SALVO_TESTS_BACKEND_H
#define SALVO_TESTS_BACKEND_H

#include "salvo.h"

/* Draws the back end's options, and the machine's quirks, for the next context. No other context
 * may be open. */
void backend_vary(salvo_context_options *options);

#endif
