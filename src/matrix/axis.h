/* The block rows or the block columns of a distribution. */
#ifndef SALVO_MATRIX_AXIS_H
#define SALVO_MATRIX_AXIS_H

#include "matrix/grid.h"

#define MAX_BLOCKS_PER_AXIS (INT32_MAX - 1)

/* A block's local number is its place among those with the same owner, so all ranks of a grid row
 * or column agree on it. */
struct axis {
  int64_t count;
  int32_t *size, *owner, *local;
  int64_t *first; /* each block's first element, and then the total */
  uint8_t *size_class;
  int32_t class_size[RARE_SIZES];
  int32_t largest;
  int64_t most_local; /* the blocks of the owner that has the most */
  double typical;     /* the size of the block that an element is in, on average */
  uint64_t size_fingerprint, owner_fingerprint;

  /* This rank's share, by local number. */
  int64_t local_count;
  int32_t *global, *local_size;
  uint64_t local_fingerprint;

  /* The arrays grow with the whole matrix, so a context's axes share those that are equal. */
  struct axis_tables *of_sizes, *of_owners;
};

struct axis_arguments {
  int64_t count;
  const int32_t *sizes, *owners; /* the default owners if NULL */
};

/* Local. `which` is ROWS or COLS. The axis starts as all zeros; release it also after a failure. */
salvo_status axis_create(const salvo_grid *grid, int which, struct axis_arguments given,
                         struct axis *axis);
void axis_release(salvo_context *context, struct axis *axis);

static inline int64_t axis_elements(const struct axis *axis) {
  return axis->first[axis->count];
}

static inline struct extent axis_extent(const struct axis *axis) {
  return (struct extent){axis->size,
                         axis->first,
                         axis->largest,
                         .limit = {0, axis_elements(axis)},
                         .size_class = axis->size_class,
                         .local_count = axis->local_count,
                         .global = axis->global,
                         .local_fingerprint = axis->local_fingerprint,
                         .typical = axis->typical};
}

/* Fails, with these words for the two, unless they have the same block sizes. */
salvo_status axes_match(const struct axis *x, const char *x_words, const struct axis *y,
                        const char *y_words);

#endif
