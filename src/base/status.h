/* Failures: a status to return, and a message for the calling thread. */
#ifndef SALVO_BASE_STATUS_H
#define SALVO_BASE_STATUS_H

#include "salvo.h"

#include <inttypes.h>

enum { MESSAGE_BYTES = 1024 };

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The arguments may include the current message. The result is one line of valid UTF-8. */
PRINTF_LIKE(1) void set_message(const char *format, ...);

/* Sets the message and yields the status. A macro, so that analysers see which status it is. */
#define FAIL(status, ...) (set_message(__VA_ARGS__), (salvo_status)(status))

#define TRY(call)                                                                                  \
  do {                                                                                             \
    const salvo_status tried = (call);                                                             \
    if (tried != SALVO_SUCCESS) return tried;                                                      \
  } while (0)

#define REQUIRE_POINTER(pointer)                                                                   \
  do {                                                                                             \
    if (!(pointer)) return FAIL(SALVO_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);     \
  } while (0)

#endif
