/* Names, paths and drivers' messages may hold any bytes, but what salvo prints must be text. */
#ifndef SALVO_BASE_TEXT_H
#define SALVO_BASE_TEXT_H

#include <stdarg.h>
#include <stddef.h>

/* Turns each control character, and each byte that is not part of valid UTF-8, into ?. */
char *make_printable(char *text);

/* Like vsnprintf, but printable, and too long a result loses its middle: a message ends with its
 * cause. The arguments may point into `text`. */
__attribute__((format(printf, 3, 0))) void format_printable(char *text, size_t capacity,
                                                            const char *format, va_list arguments);

#endif
