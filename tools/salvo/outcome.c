#include "outcome.h"

#include "world.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool stdout_is_taken;
static int say_error; /* errno of the latest line that was lost */

void say_on_stderr(void) {
  stdout_is_taken = true;
}

void say(const char *format, ...) {
  if (!world_is_root()) return;
  FILE *out = stdout_is_taken ? stderr : stdout;
  va_list arguments;
  va_start(arguments, format);
  vfprintf(out, format, arguments);
  va_end(arguments);
  fputc('\n', out);
  fflush(out);
  if (ferror(out)) say_error = errno;
  clearerr(out);
}

enum outcome check_all_said(enum outcome outcome) {
  world_broadcast(&say_error, sizeof say_error);
  if (outcome != SUCCEEDED || !say_error) return outcome;
  return COMPLAIN(FAILED, "%s: cannot write: %s", stdout_is_taken ? "stderr" : "stdout",
                  strerror(say_error));
}

void print_error(const char *format, ...) {
  if (!world_is_root()) return;
  char text[3 * 4096]; /* two paths, and the cause */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "salvo: %s\n", text);
}

enum outcome agree(salvo_status status) {
  double worst = status;
  world_max(&worst, 1);
  if (worst == SALVO_SUCCESS) return SUCCEEDED;
  if (status != SALVO_SUCCESS) return COMPLAIN(FAILED, "%s", salvo_error_message());
  return COMPLAIN(FAILED, "another rank %s",
                  worst == SALVO_ERROR_MEMORY ? "ran out of memory" : "failed");
}
