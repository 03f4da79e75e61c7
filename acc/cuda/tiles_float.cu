#include "cuda/tile_kernel.cuh"

const void *cuda_tile_kernel_float(tile_variant variant) {
  return tile_kernel_for<float, 1>(variant);
}
