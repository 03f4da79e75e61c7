#include "cuda/tile_kernel.cuh"

const void *cuda_tile_kernel_double(tile_variant variant) {
  return tile_kernel_for<double, 1>(variant);
}
