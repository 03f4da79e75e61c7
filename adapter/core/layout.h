/* How a matrix of the host program is cut into blocks and shared out, and lists of its blocks. */
#ifndef SALVO_ADAPTER_LAYOUT_H
#define SALVO_ADAPTER_LAYOUT_H

#include <salvo.h>

#include <stdbool.h>
#include <string.h>

/* The pointers are borrowed until the matrix changes. */
struct layout {
  int communicator; /* a Fortran handle */
  int grid_rows, grid_cols;
  const int *ranks; /* column by column */
  int block_rows, block_cols, rows, cols;
  const int32_t *row_sizes, *col_sizes, *row_owners, *col_owners;
  salvo_type type; /* 0 for one that salvo lacks */
  salvo_symmetry symmetry;
  int blocks; /* on this rank */
  bool is_finalized;
};

struct block_list {
  salvo_listed_block *blocks;
  int64_t count, capacity;
};

/* A list of fewer blocks than this is worked on by one thread. */
enum { THREADED_BLOCKS = 1024 };

static inline int64_t element_parts(salvo_type type) {
  return type == SALVO_COMPLEX_FLOAT || type == SALVO_COMPLEX_DOUBLE ? 2 : 1;
}

static inline size_t part_bytes(salvo_type type) {
  return type == SALVO_FLOAT || type == SALVO_COMPLEX_FLOAT ? sizeof(float) : sizeof(double);
}

static inline size_t element_bytes(salvo_type type) {
  return part_bytes(type) * (size_t)element_parts(type);
}

static inline int64_t block_elements(const struct layout *layout, salvo_listed_block block) {
  return (int64_t)layout->row_sizes[block.row] * layout->col_sizes[block.col];
}

static inline size_t block_bytes(const struct layout *layout, salvo_listed_block block) {
  return element_bytes(layout->type) * (size_t)block_elements(layout, block);
}

static inline int layout_rank(const struct layout *layout, int32_t row, int32_t col) {
  return layout->ranks[layout->row_owners[row] + layout->col_owners[col] * layout->grid_rows];
}

static inline bool are_equal(const int32_t *x, const int32_t *y, int count) {
  return count == 0 || memcmp(x, y, sizeof *x * (size_t)count) == 0;
}

#endif
