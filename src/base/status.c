#include "base/status.h"

#include "base/text.h"

/* Per thread, because many threads may fail in one matrix at once, and because a context that could
 * not be created has nowhere else to say why. */
static _Thread_local char message[MESSAGE_BYTES];

void set_message(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  format_printable(message, sizeof message, format, arguments);
  va_end(arguments);
}

const char *salvo_error_message(void) {
  return message;
}
