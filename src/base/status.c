#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Per thread, because many threads may fail in one matrix at once, and because a context that could
 * not be created has nowhere else to say why. */
static _Thread_local char message[MESSAGE_BYTES];

void set_message(const char *format, ...) {
  char text[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, strlen(text) + 1);
}

const char *salvo_error_message(void) {
  return message;
}
