#include "cuda/items.cuh"

namespace {
template <typename Real, int PARTS> struct Values {
#include "kernels/axpys.h"
#include "kernels/reductions.h"
#include "kernels/tiles.h"
};

template <typename Real, int PARTS> const void *handle(int number) {
#define HANDLE(name) item_handle<name##_arguments, Values<Real, PARTS>::name>(),
  const void *const handles[] = {VALUE_KERNELS(HANDLE)};
  return handles[number];
}
} // namespace

const void *cuda_value_kernel(int number, bool is_double, bool is_complex) {
  if (is_double) return is_complex ? handle<double, 2>(number) : handle<double, 1>(number);
  return is_complex ? handle<float, 2>(number) : handle<float, 1>(number);
}
