/* The tests run on each back end. A program links one of backend_*.c. */
#ifndef SALVO_TESTS_BACKEND_H
#define SALVO_TESTS_BACKEND_H

#include "salvo.h"

/* Draws the back end's options, and the machine's quirks, for the next context. No other context
 * may be open. */
void backend_vary(salvo_context_options *options);

/* For a device: takes its quirks away, and fails the test if anything has leaked. */
void backend_reset(void);

extern const salvo_backend backend_under_test;

#endif
