/* A rank's blocks, in compressed rows. Rows and columns are local numbers, and columns ascend. The
 * values are one array without gaps, in the order of the index. All zeros is an empty storage. */
#ifndef SALVO_MATRIX_STORAGE_H
#define SALVO_MATRIX_STORAGE_H

#include "matrix/distribution.h"
#include "matrix/dual_buffer.h"

struct storage {
  int64_t blocks, elements;
  int64_t *row_start; /* per row, and then `blocks` */
  int32_t *col;
  int64_t *offset; /* per block, in elements, and then `elements` */
  struct dual_buffer values;
};

/* Building takes three steps, with the caller filling in between:
 * storage_begin(), then each row's number of blocks into row_start;
 * storage_allocate_index(), then col;
 * storage_set_offsets() and storage_allocate_values(), then values.
 * After a failure the storage must be released. */
salvo_status storage_begin(struct storage *storage, const salvo_distribution *distribution);
salvo_status storage_allocate_index(struct storage *storage,
                                    const salvo_distribution *distribution);
void storage_set_offsets(struct storage *storage, const salvo_distribution *distribution);
salvo_status storage_allocate_values(struct storage *storage, salvo_context *context,
                                     salvo_type type, struct device *device);

/* storage_set_offsets(), for an index without a distribution. */
void storage_lay_out(struct storage *storage, int64_t rows, const int32_t *heights,
                     const int32_t *widths);

void storage_release(struct storage *storage, salvo_context *context);

/* The numbers of a row's blocks. */
static inline salvo_range storage_row(const struct storage *storage, int64_t row) {
  if (storage->blocks == 0) return (salvo_range){0, 0};
  return (salvo_range){storage->row_start[row], storage->row_start[row + 1]};
}

/* The first of these blocks whose column is at least `col`, or their end. */
static inline int64_t storage_seek(const struct storage *storage, salvo_range blocks, int64_t col) {
  if (blocks.begin == blocks.end || col <= storage->col[blocks.begin]) return blocks.begin;
  /* Columns rise by one at least, so a row without gaps needs no search. */
  const int64_t last = blocks.end - 1;
  blocks = (salvo_range){max64(blocks.begin, min64(blocks.end, last - (storage->col[last] - col))),
                         min64(blocks.end, blocks.begin + (col - storage->col[blocks.begin]))};
  while (blocks.begin < blocks.end) {
    const int64_t middle = (blocks.begin + blocks.end) / 2;
    if (storage->col[middle] < col)
      blocks.begin = middle + 1;
    else
      blocks.end = middle;
  }
  return blocks.begin;
}

/* A block's number, or -1. */
static inline int64_t storage_find(const struct storage *storage, int64_t row, int64_t col) {
  const salvo_range blocks = storage_row(storage, row);
  const int64_t block = storage_seek(storage, blocks, col);
  return block < blocks.end && storage->col[block] == col ? block : -1;
}

/* In a square matrix, the number of a row's diagonal block, or -1 if this rank does not hold
 * one. */
static inline int64_t storage_diagonal_block(const struct storage *storage,
                                             const salvo_distribution *distribution, int64_t row) {
  const struct axis *axis = distribution->axis;
  const int32_t i = axis[ROWS].global[row];
  if (axis[COLS].owner[i] != distribution->grid->mine[COLS]) return -1;
  return storage_find(storage, row, axis[COLS].local[i]);
}

/* On the host. */
static inline void *storage_values(const struct storage *storage, int64_t block, int64_t element) {
  return (char *)storage->values.host + storage->offset[block] * element;
}

static inline int64_t storage_block_elements(const struct storage *storage, int64_t block) {
  return storage->offset[block + 1] - storage->offset[block];
}

/* Each block's norm, from the copy on the device, or on the host if that is NULL. */
void storage_block_norms(const struct storage *storage, salvo_type type, struct device *device,
                         struct reduction_result *norms);

#endif
