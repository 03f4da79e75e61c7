/* A .perf file's tokens: the first word of each line that is neither blank nor a comment. */
#ifndef SALVO_COMMAND_PERF_TOKENS_H
#define SALVO_COMMAND_PERF_TOKENS_H

#include "outcome.h"

struct tokens {
  const char *path;
  char *text, *next;   /* free `text`, also after a failure */
  int64_t line;        /* of the latest token */
  char separator;      /* that ended it */
  size_t digits_after; /* straight after that */
};

/* Collective. Rank 0 reads the file, and every rank then finds the same tokens and errors. */
enum outcome tokens_load(struct tokens *tokens, const char *path);

/* Prints "path:line: cause" and returns BAD_INPUT. */
PRINTF_LIKE(2) void tokens_blame(const struct tokens *tokens, const char *format, ...);
#define TOKENS_FAIL(tokens, ...) (tokens_blame(tokens, __VA_ARGS__), BAD_INPUT)

/* Each takes the next token; `what` names it in messages. */
enum outcome take_word(struct tokens *tokens, const char *what, const char **word);
enum outcome take_integer(struct tokens *tokens, const char *what, int64_t lowest, int64_t highest,
                          int64_t *value);
enum outcome take_real(struct tokens *tokens, const char *what, double *value);
enum outcome take_logical(struct tokens *tokens, const char *what, bool *value);

/* The token's first character, in upper case. */
enum outcome take_letter(struct tokens *tokens, const char *what, char *letter);

#endif
