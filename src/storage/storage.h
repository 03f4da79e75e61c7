/* A rank's blocks, in compressed rows. Rows and columns are local numbers, and columns ascend. The
 * values are one array without gaps, in the order of the index. All zeros is an empty storage.
 *
 * Like the values, the index lies on the host, on the device or on both. Values on the host always
 * have their index there. The device has an index only beside the values.
 *
 * The one exception to "without gaps" is a storage that is scattered over the caller's memory. The
 * CPU engine multiplies that as it lies. For any other use, storage_bring() gathers it. */
#ifndef SALVO_STORAGE_STORAGE_H
#define SALVO_STORAGE_STORAGE_H

#include "base/positions.h"
#include "storage/dual_buffer.h"

/* The two dimensions of a matrix, and of a grid. */
enum { ROWS, COLS, AXES };

struct storage {
  int64_t rows, blocks, elements;
  /* The index on the host, or NULL. */
  int64_t *row_start; /* per row, and then `blocks` */
  int32_t *col;
  int64_t *offset;             /* per block, in elements, and then `elements` */
  struct region *device_index; /* the offsets, the row starts and the columns */
  struct dual_buffer values;
  struct scattered_block {
    uint32_t place;      /* where this block truly lies, in elements */
    uint32_t by_address; /* entry n has the number of the block that lies n-th */
  } * scattered;         /* or NULL */
  struct pool *pool;     /* of the index, and of the values on the host */
  /* The caller holds a pointer through which it may write the host's values between any two calls,
   * so a device's copy is good only in the call that made it. */
  bool is_lent;
  int64_t copied_in_call;
  bool has_unchecked_diagonal; /* see matrix/unchecked.h; the host then has the values */
  int64_t checked_in_call;     /* the last in which a lent diagonal passed */
};

/* Building takes three steps, with the caller filling in between:
 * storage_begin(), then each row's number of blocks into row_start;
 * storage_allocate_index(), then col;
 * storage_set_offsets() and storage_allocate_values(), then values.
 * After a failure the storage must be released. */
salvo_status storage_begin(struct storage *storage, struct pool *pool, int64_t rows);
salvo_status storage_allocate_index(struct storage *storage);
void storage_set_offsets(struct storage *storage, const int32_t *heights, const int32_t *widths);
salvo_status storage_allocate_values(struct storage *storage, salvo_type type,
                                     struct device *place);

void storage_release(struct storage *storage);

/* An index and values on the device alone, for the caller to fill. Release it also after a
 * failure. */
salvo_status storage_create_on(struct storage *storage, struct device *device, salvo_type type,
                               int64_t rows, int64_t blocks, int64_t elements);

/* Make sure that the place has the index and the values, or that the host has the index. */
salvo_status storage_bring(struct storage *storage, struct device *place);
salvo_status storage_bring_index(struct storage *storage);

/* Drops the values that are elsewhere. The place must have them. */
void storage_keep_only(struct storage *storage, const struct device *place);

/* An index on the device. */
static inline int64_t index_bytes_for(int64_t rows, int64_t blocks) {
  return (blocks + 1 + rows + 1) * SIZEOF(int64_t) + blocks * SIZEOF(int32_t);
}

struct storage_arrays index_arrays(struct acc_memory index, int64_t rows, int64_t blocks);

/* The device must have it. */
struct storage_arrays storage_arrays(const struct storage *storage);

/* Frees the memory of dropped blocks. The caller has already written the shorter index and closed
 * the gaps in the values, on the device. */
void storage_shrink_on_device(struct storage *storage, salvo_type type, int64_t blocks,
                              int64_t elements);

/* For an operation that is about to change the values at that place. It ends a loan. */
static inline void storage_will_change(struct storage *storage, const struct device *place) {
  storage_keep_only(storage, place);
  storage->is_lent = storage->has_unchecked_diagonal = false;
}

/* Ends the storage after so many blocks, which the caller has written on the host, and frees the
 * rest. */
void storage_shrink(struct storage *storage, salvo_type type, int64_t blocks, int64_t elements);

/* Drops the blocks that `keep` does not mark from the index, and frees their memory. The caller has
 * already closed the gaps in the values. */
void storage_keep(struct storage *storage, salvo_type type, const bool *keep);

/* The numbers of a row's blocks. */
static inline salvo_range storage_row(const struct storage *storage, int64_t row) {
  if (storage->blocks == 0) return (salvo_range){0, 0};
  return (salvo_range){storage->row_start[row], storage->row_start[row + 1]};
}

static inline int64_t storage_longest_row(const struct storage *storage) {
  int64_t longest = 0;
  for (int64_t row = 0; row < storage->rows; row++)
    longest = max64(longest, storage->row_start[row + 1] - storage->row_start[row]);
  return longest;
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

/* On the host. */
static inline void *storage_values(const struct storage *storage, int64_t block, int64_t element) {
  return (char *)storage->values.host + storage->offset[block] * element;
}

/* In bytes from the host's first value, also in a scattered storage. */
static inline int64_t storage_place(const struct storage *storage, int64_t block, int64_t element) {
  return (storage->scattered ? storage->scattered[block].place : storage->offset[block]) * element;
}

static inline int64_t storage_block_elements(const struct storage *storage, int64_t block) {
  return storage->offset[block + 1] - storage->offset[block];
}

#endif
