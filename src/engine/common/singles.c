/* Numbers n to 2n - 1 have their floats where the doubles before n lie. So each such run can be
 * converted at once, by vectors and threads, if the runs are taken in the right order. */
#include "engine/common/singles.h"

#include "base/tuning.h"

typedef float any_float __attribute__((may_alias));
typedef double any_double __attribute__((may_alias));

static void *first_single(const struct delivery *delivery, salvo_type type, void *buffer) {
  return (char *)buffer +
         (delivery->offset + delivery->elements - delivery->singles) * type_bytes(type);
}

void delivery_narrow(const struct delivery *delivery, salvo_type type, void *buffer) {
  const int64_t count = delivery->singles * type_parts(type);
  const any_double *doubles = first_single(delivery, type, buffer);
  any_float *floats = first_single(delivery, type, buffer);
  for (int64_t begin = 0, end = 1; begin < count; begin = end, end = min64(2 * end, count)) {
#pragma omp parallel for schedule(static) if (end - begin >= PARALLEL_BYTES / SIZEOF(double))
    for (int64_t i = begin; i < end; i++) floats[i] = (float)doubles[i];
  }
}

void delivery_widen(const struct delivery *delivery, salvo_type type, void *buffer) {
  any_double *doubles = first_single(delivery, type, buffer);
  const any_float *floats = first_single(delivery, type, buffer);
  for (int64_t end = delivery->singles * type_parts(type), begin = 0; end > 0; end = begin) {
    begin = end > 1 ? ceil_div(end, 2) : 0;
#pragma omp parallel for schedule(static) if (end - begin >= PARALLEL_BYTES / SIZEOF(double))
    for (int64_t i = begin; i < end; i++) doubles[i] = (double)floats[i];
  }
}
