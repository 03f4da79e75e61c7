#include "cuda/tile_kernel.cuh"

const void *cuda_tile_kernel_complex_float(tile_variant variant) {
  return tile_kernel_for<float, 2>(variant);
}
