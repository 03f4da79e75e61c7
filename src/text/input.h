/* A file or pipe, read once from start to end, as bytes or as lines of words. The command
 * compiles this folder in too, so it uses nothing of the library but salvo.h's types. */
#ifndef SALVO_TEXT_INPUT_H
#define SALVO_TEXT_INPUT_H

#include "salvo.h"

#include <stdbool.h>
#include <stdio.h>

enum { INPUT_BUFFER_BYTES = 1 << 16, WORD_BYTES = 1024 };

/* Receives the message of a failure, with printf's arguments. */
typedef void (*input_reporter)(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fills `data` with up to `*bytes`, and says how many. Fewer end the input. It reports its own
 * failures. */
typedef salvo_status (*input_supplier)(void *state, char *data, int64_t *bytes);

struct input {
  const char *path;
  FILE *file; /* NULL if the bytes are supplied */
  input_supplier supply;
  void *supplier_state;
  bool has_ended; /* whether the buffer has the last bytes */
  input_reporter report;
  salvo_status status; /* the first failure; after it the input seems to have ended */
  int64_t line;        /* counted from 1, and 0 before the first */
  int64_t column;      /* bytes taken from this line */
  bool in_line;
  int64_t next, end; /* the unread part of the buffer */
  char word[WORD_BYTES];
  char buffer[INPUT_BUFFER_BYTES];
};

/* Skips a UTF-8 byte-order mark, and refuses archives, compressed files and UTF-16 by name. Close
 * the input also after a failure. */
salvo_status input_open(struct input *input, const char *path, input_reporter report);
void input_close(struct input *input);

/* An input of the supplier's bytes, whatever they start with. `path` is for messages. */
void input_open_supplied(struct input *input, const char *path, input_reporter report,
                         input_supplier supply, void *state);

/* The size of a regular file, if the input stands at its first byte; otherwise 0. */
int64_t input_file_bytes(const struct input *input);

/* Makes up to `bytes` visible at input_bytes(), and returns how many there are. */
int64_t input_peek(struct input *input, int64_t bytes);

static inline const char *input_bytes(const struct input *input) {
  return input->buffer + input->next;
}

static inline void input_skip(struct input *input, int64_t bytes) {
  input->next += bytes;
}

/* Moves to the next line that has a word and is no comment; false at the end. */
bool input_next_line(struct input *input);

/* Sees the text from a line's first character that is no blank. Returns the length of the banner
 * that it starts with, or 0. */
typedef int64_t (*banner_matcher)(const char *text);

/* Skips blank lines and comments up to a line that starts with a banner, and steps over that. The
 * input's word then starts with it. False if a word or the end comes first. */
bool input_take_banner(struct input *input, banner_matcher match);

/* Skips blanks, and says whether the line has a further word. */
bool input_has_word(struct input *input);

/* The line's next word, or NULL at its end. Blanks and tabs separate words, and one that starts
 * with #, % or ! starts a comment. The caller may change the word, which lasts until the next call.
 */
char *input_word(struct input *input);

/* Takes 13, and also 13.0 and 1.3e+01, as NumPy and MATLAB save it. */
bool word_is_whole(const char *word, int64_t *value);

/* These take the line's next word, and fail with a message that names `what`. */
salvo_status input_integer(struct input *input, const char *what, int64_t lowest, int64_t highest,
                           int64_t *value);
salvo_status input_real(struct input *input, const char *what, double *value);
salvo_status input_line_end(struct input *input);

/* Fails unless `value`, which the message calls `what`, lies within the bounds. */
salvo_status input_check_range(struct input *input, const char *what, int64_t lowest,
                               int64_t highest, int64_t value);

/* Reports "path:line: cause", unless reading has already failed. */
__attribute__((format(printf, 2, 3))) void input_blame(struct input *input, const char *format,
                                                       ...);

#define INPUT_FAIL(input, ...)                                                                     \
  (input_blame(input, __VA_ARGS__),                                                                \
   (input)->status == SALVO_ERROR_IO ? SALVO_ERROR_IO : SALVO_ERROR_FILE)

#endif
