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

/* What rounding may leave of a zero, relative to a file's largest value. A file does not say in
 * which precision it was computed. */
#define SINGLE_ROUNDING 1e-6

/* What a .csr file's entries show of its shape. Indices are from 1. */
struct csr_outline {
  int64_t diagonal_entries, last_diagonal;
  int64_t last_row_end;      /* the last column in the last row */
  double imaginary_diagonal; /* the largest such part */
  bool is_coupled;           /* whether anything but zeros lies off the diagonal */
};

/* Complete once all entries have been read. */
struct file_description {
  int64_t rows, cols, entries;
  double largest; /* of the finite real and imaginary parts */
  salvo_symmetry symmetry;
  bool is_complex;
  bool any_above, any_below; /* whether an entry lay above, or below, the diagonal */
  /* An array's entries have no positions until the file's end, as only their number tells whether a
   * skew-symmetric one lists its diagonal. */
  bool is_array, omits_diagonal;
  bool is_csr; /* then an entry may appear only once; otherwise repeats are summed */
  struct csr_outline outline;
};

struct parser {
  struct input input;
  struct file_description description;
  /* Reads one entry, or sets `done` after checking that the file is whole. */
  salvo_status (*next)(struct parser *parser, struct entry *entry);
  bool done;
  int64_t entries; /* before the next one; the caller of `next` counts them */
  struct {
    bool is_pattern;
    int64_t expected; /* entries, at most */
  } market;
  int64_t line_width;   /* of all lines of a .csr file so far, or 0 if they differ */
  int64_t record_bytes; /* of a binary .csr file, with the markers; otherwise 0 */
};

/* Steps over the first word of the header. */
bool market_recognises(struct input *input);

/* Each reads its format's header, if there is one, and sets `next`. */
salvo_status market_begin(struct parser *parser);
salvo_status csr_begin(struct parser *parser);

/* For an input that starts at any record of a binary .csr file. */
void csr_begin_records(struct parser *parser, int64_t record_bytes);

#endif
