#include "text/number.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 800, MAX_EXPONENT = 100000 };

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static const char *after_sign(const char *text) {
  return text + (*text == '+' || *text == '-');
}

bool parse_integer(const char *text, int64_t *value) {
  if (!is_digit(*after_sign(text))) return false;
  char *end = NULL;
  errno = 0;
  *value = strtoll(text, &end, 10);
  return errno == 0 && *end == '\0';
}

static bool parse_special(const char *text, double *value) {
  const char *word = after_sign(text);
  if (strcasecmp(word, "nan") == 0)
    *value = NAN;
  else if (strcasecmp(word, "inf") == 0 || strcasecmp(word, "infinity") == 0)
    *value = *text == '-' ? -INFINITY : INFINITY;
  else
    return false;
  return true;
}

bool parse_real(const char *text, double *value) {
  /* strtod gets digits and an exponent but no point, which is the part that locales change. */
  char plain[MAX_DIGITS + 32];
  int length = 0;
  int64_t exponent = 0;
  bool after_point = false;
  const char *next = after_sign(text);
  for (; is_digit(*next) || (*next == '.' && !after_point); next++) {
    if (*next == '.') {
      after_point = true;
      continue;
    }
    if (length == MAX_DIGITS) return false;
    plain[length++] = *next;
    exponent -= after_point;
  }
  if (length == 0) return parse_special(text, value);
  if (*next) {
    int64_t written = 0;
    if (!parse_integer(next + (strchr("eEdDqQ", *next) != NULL), &written)) return false;
    if (written > MAX_EXPONENT || written < -MAX_EXPONENT) return false;
    exponent += written;
  }
  snprintf(plain + length, sizeof plain - (size_t)length, "e%d", (int)exponent);
  const double magnitude = strtod(plain, NULL);
  *value = *text == '-' ? -magnitude : magnitude;
  return isfinite(magnitude);
}

int format_real(char *text, double value, int digits) {
  char local[2 * REAL_TEXT_BYTES];
  snprintf(local, sizeof local, "%.*g", digits, value);
  int length = 0;
  for (const char *c = local; *c; c++) {
    if (is_digit(*c) || strchr("+-einfa", *c))
      text[length++] = *c;
    else if (length == 0 || text[length - 1] != '.')
      text[length++] = '.';
  }
  text[length] = '\0';
  return length;
}
