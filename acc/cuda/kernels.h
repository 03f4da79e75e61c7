/* What the host's C sees of the kernels: handles for cudaLaunchKernel, and each one's argument. */
#ifndef SALVO_ACC_CUDA_KERNELS_H
#define SALVO_ACC_CUDA_KERNELS_H

#include "base/block_work.h"
#include "tiles.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TILE_THREADS = TILE_GROUP * WARP, AXPY_THREADS = LARGEST_TEAM, REDUCTION_THREADS = 128 };

struct tile_arguments {
  const struct tile *tiles;
  const struct product *products;
  const void *a, *b;
  void *c;
  int64_t count;
};

struct tile_variant {
  bool tensor, windowed;
  int row_fragments, col_fragments;
};

const void *cuda_tile_kernel_float(struct tile_variant variant);
const void *cuda_tile_kernel_double(struct tile_variant variant);
const void *cuda_tile_kernel_complex_float(struct tile_variant variant);
const void *cuda_tile_kernel_complex_double(struct tile_variant variant);

struct axpy_arguments {
  const struct axpy *axpys;
  char *to;
  const char *from;
  int64_t count;
  double scale[2];
  int64_t team;
};

const void *cuda_axpy_kernel(bool is_double, bool is_complex);

struct reduction_arguments {
  const struct reduction *reductions;
  struct reduction_result *results;
  const char *x, *y;
  int64_t count, kind;
};

const void *cuda_reduction_kernel(bool is_double, bool is_complex);

#ifdef __cplusplus
}
#endif

#endif
