#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Room for two of the longest paths, and the words around them. */
enum { WHOLE_BYTES = 10 * 1024 };

/* The bytes in the printable character that `text` starts with, or 0. */
static int printable_bytes(const unsigned char *text) {
  /* The lowest that needs so many bytes; for two, the lowest after the control characters. */
  static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
  if (*text < 0xc0 || *text >= 0xf8) return *text >= ' ' && *text <= '~';
  const int bytes = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
  uint32_t code = *text & (0x7fU >> bytes);
  for (int i = 1; i < bytes; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  const int is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= lowest[bytes] && code <= 0x10ffff && !is_surrogate ? bytes : 0;
}

char *make_printable(char *text) {
  for (char *next = text; *next;) {
    const int bytes = printable_bytes((const unsigned char *)next);
    if (bytes == 0) *next = '?';
    next += bytes;
  }
  return text;
}

void format_printable(char *text, size_t capacity, const char *format, va_list arguments) {
  char whole[WHOLE_BYTES];
  vsnprintf(whole, sizeof whole, format, arguments);
  const size_t length = strlen(whole), half = (capacity - sizeof "...") / 2;
  if (length < capacity)
    memcpy(text, whole, length + 1);
  else
    snprintf(text, capacity, "%.*s...%s", (int)half, whole, whole + length - half);
  make_printable(text);
}
