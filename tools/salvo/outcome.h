/* How the command ends, and what it says. Every rank comes to the same outcome; rank 0 speaks. */
#ifndef SALVO_COMMAND_OUTCOME_H
#define SALVO_COMMAND_OUTCOME_H

#include <salvo.h>

#include <stdbool.h>

/* These are the exit statuses. */
enum outcome { SUCCEEDED = 0, CHECK_FAILED = 1, BAD_INPUT = 2, FAILED = 3 };

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Prints a line of results: on standard output, unless that is kept for JSON. */
PRINTF_LIKE(1) void say(const char *format, ...);
void say_on_stderr(void);

/* Collective. Turns success into failure if a line could not be printed, as on a full disk. */
enum outcome check_all_said(enum outcome outcome);

PRINTF_LIKE(1) void print_error(const char *format, ...);

#define COMPLAIN(how, ...) (print_error(__VA_ARGS__), (enum outcome)(how))

/* Prints the library's message if the status is a failure. */
static inline enum outcome outcome_of(salvo_status status) {
  if (status == SALVO_SUCCESS) return SUCCEEDED;
  const bool is_bad_input = status == SALVO_ERROR_ARGUMENT || status == SALVO_ERROR_FILE ||
                            status == SALVO_ERROR_UNAVAILABLE || status == SALVO_ERROR_TOO_LARGE ||
                            status == SALVO_ERROR_NOT_POSITIVE_DEFINITE ||
                            status == SALVO_ERROR_OCCUPATION;
  const bool has_no_answer = status == SALVO_ERROR_NOT_CONVERGED || status == SALVO_ERROR_NO_GAP;
  return COMPLAIN(is_bad_input    ? BAD_INPUT
                  : has_no_answer ? CHECK_FAILED
                                  : FAILED,
                  "%s", salvo_error_message());
}

#define STEP(call)                                                                                 \
  do {                                                                                             \
    const enum outcome stepped = (call);                                                           \
    if (stepped != SUCCEEDED) return stepped;                                                      \
  } while (0)

/* For the library's collective calls. */
#define CALL(call) STEP(outcome_of(call))

/* Collective. Makes the status of a local call the outcome of all ranks. */
enum outcome agree(salvo_status status);

#endif
