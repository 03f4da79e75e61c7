/* Numbers in text, read the same way whatever locale the host code has set. */
#ifndef SALVO_TEXT_NUMBER_H
#define SALVO_TEXT_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Both parsers fail unless the whole of `text` is a number. */
bool parse_integer(const char *text, int64_t *value);

/* Takes C's decimal spellings, `nan`, `inf`, and Fortran's exponents: 1.5D2, 1.5Q2 and 1.5+2.
 * Fails on a number beyond the range of a double. */
bool parse_real(const char *text, double *value);

/* Prints like "%.*g", with a decimal point. Returns the length, which is below REAL_TEXT_BYTES. */
enum { REAL_TEXT_BYTES = 32 };
int format_real(char *text, double value, int digits);

#endif
