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
  if (tiles->engine == ENGINE_LARGE) {
    cuda_run_large(acc, stream, tiles);
    return;
  }
  const struct tile_variant variant = {.tensor = tiles->engine == ENGINE_TENSOR,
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

void cuda_run_moves(struct acc *acc, acc_stream *stream, const struct acc_moves *moves) {
  struct move_arguments arguments = {.moves = cuda_address(moves->moves),
                                     .to = cuda_address(moves->to),
                                     .from = cuda_address(moves->from),
                                     .count = moves->count,
                                     .scale = {moves->scale.re, moves->scale.im},
                                     .team = moves->team};
  launch(acc, stream, cuda_move_kernel(type_is_double(moves->type), type_is_complex(moves->type)),
         ceil_div(moves->count * arguments.team, MOVE_THREADS), MOVE_THREADS, &arguments);
}

void cuda_run_gauges(struct acc *acc, acc_stream *stream, const struct acc_gauges *gauges) {
  struct gauge_arguments arguments = {.gauges = cuda_address(gauges->gauges),
                                      .readings = cuda_address(gauges->readings),
                                      .x = cuda_address(gauges->x),
                                      .y = cuda_address(gauges->y),
                                      .count = gauges->count,
                                      .kind = gauges->kind};
  launch(acc, stream,
         cuda_gauge_kernel(type_is_double(gauges->type), type_is_complex(gauges->type)),
         ceil_div(gauges->count * GAUGE_CHAINS, GAUGE_THREADS), GAUGE_THREADS, &arguments);
}
