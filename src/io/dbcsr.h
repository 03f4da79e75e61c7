/* DBCSR's binary format, which docs/files.md describes. */
#ifndef SALVO_IO_DBCSR_H
#define SALVO_IO_DBCSR_H

#include "io/source.h"

#define DBCSR_MAGIC "DBCSRv_1.0"
#define DBCSR_SYMMETRY_LETTERS "NSAHK" /* by salvo_symmetry */

enum { DBCSR_MAGIC_BYTES = sizeof DBCSR_MAGIC - 1, DBCSR_NAME_BYTES = 80 };

/* Up to the block sizes: the magic, the name, a letter and four integers. */
enum { DBCSR_HEADER_BYTES = DBCSR_MAGIC_BYTES + DBCSR_NAME_BYTES + 1 + 4 * sizeof(int32_t) };

/* Element types are numbered 1, 3, 5 and 7, in the order of ours. */
static inline int32_t dbcsr_type_code(salvo_type type) {
  return 2 * (int32_t)type - 1;
}

bool dbcsr_recognises(struct input *input);

/* Collective. The matrix has the file's blocks, type and symmetry. A dimension up to
 * `given_dimension` is never taken as garbled. Destroy the matrix also after a failure. */
salvo_status dbcsr_read(salvo_grid *grid, struct source *source, const char *name,
                        int64_t given_dimension, salvo_matrix **matrix);

#endif
