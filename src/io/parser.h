/* Matrix files as a stream of entries. */
#ifndef SALVO_IO_PARSER_H
#define SALVO_IO_PARSER_H

#include "base/status.h"
#include "base/util.h"
#include "text/input.h"

#define MAX_FILE_DIMENSION INT32_MAX

struct entry {
  int32_t row, col; /* from 0 */
  salvo_scalar value;
  int64_t line; /* 0 in a binary file */
};

/* Complete once all entries have been read. */
struct file_description {
  int64_t rows, cols, entries;
  salvo_symmetry symmetry;
  bool is_complex;
  bool sums_repeats; /* otherwise an entry may appear only once */
};

struct parser {
  struct input input;
  struct file_description description;
  /* Reads one entry, or sets `done` after checking that the file is whole. */
  salvo_status (*next)(struct parser *parser, struct entry *entry);
  bool done;
  const char *warning; /* or NULL */

  int64_t entries;           /* read so far; the caller of `next` counts them */
  bool any_above, any_below; /* whether an entry lay above, or below, the diagonal */
  union {
    struct {
      bool is_array, is_pattern;
      int64_t expected;
      int32_t row, col; /* of an array's next entry */
    } market;
    struct {
      int64_t diagonal_entries, last_diagonal;
    } csr;
  };
};

/* Steps over the first word of the header. */
bool market_recognises(struct input *input);

/* Each reads its format's header, if there is one, and sets `next`. */
salvo_status market_begin(struct parser *parser);
salvo_status csr_begin(struct parser *parser);

#endif
