/* The product that a .perf file describes. docs/files.md has the format. */
#ifndef SALVO_COMMAND_PERF_CASE_H
#define SALVO_COMMAND_PERF_CASE_H

#include "outcome.h"

enum { DIM_M, DIM_N, DIM_K, DIMS };
enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRICES };

struct perf_case {
  int grid_cols; /* 0 for any */
  struct dimension {
    int64_t elements, blocks;
    int32_t *sizes;
    salvo_range limit;
  } dims[DIMS];
  double absent[MATRICES]; /* the probability that a block is absent */
  salvo_op op[2];
  char symmetry[MATRICES];
  salvo_type type;
  salvo_scalar alpha, beta;
  bool retain_sparsity;
  int64_t repeats;
  bool check;
  double tolerance, checksum, checksum_pos;
};

/* Collective. Rank 0 reads the file. Free the case also after a failure. */
enum outcome perf_case_read(struct perf_case *perf, const char *path, int ranks);
void perf_case_free(struct perf_case *perf);

static inline bool limit_is_whole(const struct dimension *dimension) {
  return dimension->limit.begin == 0 && dimension->limit.end == dimension->elements;
}

/* The matrix whose blocks this one has: a symmetry letter on C makes B a copy of A. */
static inline int perf_model(const struct perf_case *perf, int which) {
  return which == MATRIX_B && perf->symmetry[MATRIX_C] != 'N' ? MATRIX_A : which;
}

/* Collective. Gives the matrix the pseudo-random blocks that the format prescribes for it. */
enum outcome perf_generate(const struct perf_case *perf, int which, salvo_matrix *matrix);

#endif
