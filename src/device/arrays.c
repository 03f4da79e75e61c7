#include "device/arrays.h"

#include "base/tuning.h"
#include "device/launch.h"

static void axpy_on_host(salvo_type type, struct acc_memory to, struct acc_memory from,
                         int64_t elements, enum axpy_action action, salvo_scalar scale) {
  const int64_t element = type_bytes(type), share = PARALLEL_BYTES / element;
#pragma omp parallel for schedule(static) if (elements > share)
  for (int64_t first = 0; first < elements; first += share) {
    const struct axpy run = {
        .rows = (int32_t)min64(share, elements - first), .cols = 1, .action = (uint8_t)action};
    block_axpy(type, host_address(to, first * element), host_address(from, first * element), &run,
               scale);
  }
}

void axpy_array(struct device *place, salvo_type type, struct acc_memory to, struct acc_memory from,
                int64_t elements, enum axpy_action action, salvo_scalar scale) {
  if (place)
    LAUNCH_TYPED(place, type, axpy_array, to, from, .count = elements, .action = action,
                 .scale = factor_of(scale));
  else
    axpy_on_host(type, to, from, elements, action, scale);
}

void axpy_array_by(struct device *place, salvo_type type, struct acc_memory to,
                   struct acc_memory from, int64_t elements, enum axpy_action action,
                   struct stored_factor scale) {
  if (place) {
    LAUNCH_TYPED(place, type, axpy_array, to, from, scale.by, elements, action, scale.divides,
                 {scale.factor, 0});
    return;
  }
  const double by = *(const double *)host_address(scale.by, 0);
  axpy_on_host(type, to, from, elements, action,
               salvo_real(scale.factor * (scale.divides ? guarded_inverse(by) : by)));
}

int64_t with_tree(int64_t count, int64_t fan_in) {
  int64_t entries = count + 1;
  while (count > fan_in) entries += count = ceil_div(count, fan_in);
  return entries;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each level of the tree
void device_scan(struct device *device, struct acc_memory prefixes, int64_t count) {
  const int64_t runs = ceil_div(count, SCAN_FAN_IN);
  struct acc_memory next = {0};
  if (runs > 1) {
    next = acc_at(prefixes, count * SIZEOF(struct prefix));
    LAUNCH(device, scan_up, prefixes, next, runs, count);
    device_scan(device, next, runs);
  }
  LAUNCH(device, scan_down, prefixes, next, runs, count);
}

struct acc_memory device_total(struct device *device, enum reduction_kind kind,
                               struct acc_memory results, int64_t count, struct acc_memory value) {
  do {
    const int64_t nodes = max64(ceil_div(count, REDUCTION_FAN_IN), 1);
    const struct acc_memory next = acc_at(results, count * SIZEOF(struct reduction_result));
    LAUNCH(device, reduce_results, results, next, nodes == 1 ? value : (struct acc_memory){0},
           nodes, count, kind);
    results = next, count = nodes;
  } while (count > 1);
  return results;
}

int64_t reduction_work_bytes(int64_t elements) {
  return with_tree(ceil_div(elements, REDUCTION_RUN), REDUCTION_FAN_IN) *
         SIZEOF(struct reduction_result);
}

void reduce_array(struct device *place, const struct array_reduction *r) {
  const int64_t runs = ceil_div(r->elements, REDUCTION_RUN);
  if (place) {
    LAUNCH_TYPED(place, r->type, reduce_runs, r->x, r->y, r->work, runs, r->elements, r->kind);
    device_total(place, r->kind, r->work, runs, r->value);
    return;
  }
  struct reduction_result *results = host_address(r->work, 0);
  for (int64_t run = 0; run < runs; run++) {
    const int64_t first = run * REDUCTION_RUN, skipped = first * type_bytes(r->type);
    results[run] =
        block_reduce(r->type, r->kind, host_address(r->x, skipped), host_address(r->y, skipped),
                     min64(r->elements - first, REDUCTION_RUN), 1);
  }
  *(double *)host_address(r->value, 0) =
      reduction_value(r->kind, reduction_total(r->kind, results, runs));
}

void draw_array(struct device *place, struct acc_memory to, int64_t count, int64_t seed) {
  if (place) LAUNCH(place, draw, to, count, seed);
  for (int64_t i = 0; !place && i < count; i++)
    ((double *)host_address(to, 0))[i] = start_element(i, seed);
}
