#include "base/element.h"
#include "cuda/backend.h"
#include "cuda/kernels.h"

static void launch(struct acc *acc, acc_stream *stream, const void *kernel, int64_t blocks,
                   int threads, void *argument) {
  if (blocks == 0 || acc_has_failed(acc)) return;
  const dim3 grid = {(unsigned)blocks, 1, 1}, block = {(unsigned)threads, 1, 1};
  CUDA_CALL(acc, "launch a kernel",
            cudaLaunchKernel(kernel, grid, block, &argument, 0, (cudaStream_t)stream));
}

void cuda_run_tiles(struct acc *acc, acc_stream *stream, const struct acc_tiles *tiles) {
  static const void *(*const kernels[])(struct tile_variant) = {
      [SALVO_FLOAT] = cuda_tile_kernel_float,
      [SALVO_DOUBLE] = cuda_tile_kernel_double,
      [SALVO_COMPLEX_FLOAT] = cuda_tile_kernel_complex_float,
      [SALVO_COMPLEX_DOUBLE] = cuda_tile_kernel_complex_double};
  if (tiles->family == FAMILY_LARGE) {
    cuda_run_large(acc, stream, tiles);
    return;
  }
  const struct tile_variant variant = {.tensor = tiles->family == FAMILY_TENSOR,
                                       .windowed = tiles->windowed,
                                       .row_fragments = tiles->row_fragments,
                                       .col_fragments = tiles->col_fragments};
  struct tile_arguments arguments = {.tiles = cuda_address(tiles->tiles),
                                     .products = cuda_address(tiles->products),
                                     .a = cuda_address(tiles->panel[SIDE_A]),
                                     .b = cuda_address(tiles->panel[SIDE_B]),
                                     .c = cuda_address(tiles->c),
                                     .count = tiles->count};
  launch(acc, stream, kernels[tiles->type](variant), ceil_div(tiles->count, TILE_GROUP),
         TILE_THREADS, &arguments);
}

void cuda_run_axpys(struct acc *acc, acc_stream *stream, const struct acc_axpys *axpys) {
  struct axpy_arguments arguments = {.axpys = cuda_address(axpys->axpys),
                                     .to = cuda_address(axpys->to),
                                     .from = cuda_address(axpys->from),
                                     .count = axpys->count,
                                     .scale = {axpys->scale.re, axpys->scale.im},
                                     .team = axpys->team};
  launch(acc, stream, cuda_axpy_kernel(type_is_double(axpys->type), type_is_complex(axpys->type)),
         ceil_div(axpys->count * arguments.team, AXPY_THREADS), AXPY_THREADS, &arguments);
}

void cuda_run_reductions(struct acc *acc, acc_stream *stream,
                         const struct acc_reductions *reductions) {
  struct reduction_arguments arguments = {.reductions = cuda_address(reductions->reductions),
                                          .results = cuda_address(reductions->results),
                                          .x = cuda_address(reductions->x),
                                          .y = cuda_address(reductions->y),
                                          .count = reductions->count,
                                          .kind = reductions->kind};
  launch(acc, stream,
         cuda_reduction_kernel(type_is_double(reductions->type), type_is_complex(reductions->type)),
         ceil_div(reductions->count * REDUCTION_CHAINS, REDUCTION_THREADS), REDUCTION_THREADS,
         &arguments);
}
