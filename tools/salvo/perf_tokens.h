/* A .perf file's fields: the first word of each line that is neither blank nor a comment. */
#ifndef SALVO_COMMAND_PERF_TOKENS_H
#define SALVO_COMMAND_PERF_TOKENS_H

#include "outcome.h"
#include "text/input.h"

/* Prints "path:line: cause" and yields BAD_INPUT. */
#define REFUSE(input, ...) (input_blame(input, __VA_ARGS__), BAD_INPUT)

/* Each function takes the next field, which messages call `what`. */
enum outcome take_word(struct input *input, const char *what, const char **word);
enum outcome take_integer(struct input *input, const char *what, int64_t lowest, int64_t highest,
                          int64_t *value);
enum outcome take_real(struct input *input, const char *what, double *value);
enum outcome take_logical(struct input *input, const char *what, bool *value);

/* Gives the field's first character, in upper case. */
enum outcome take_letter(struct input *input, const char *what, char *letter);

#endif
