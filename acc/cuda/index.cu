#include "cuda/items.cuh"

namespace {
#include "kernels/arrays.h"
#include "kernels/symbolic.h"
} // namespace

const void *cuda_index_kernel(int number) {
#define HANDLE(name) item_handle<name##_arguments, name>(),
  const void *const handles[] = {INDEX_KERNELS(HANDLE)};
  return handles[number];
}
