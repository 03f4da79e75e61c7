#include "engine/gpu/check.h"

#include "device/arrays.h"
#include "device/programs.h"
#include "device/steps.h"
#include "engine/gpu/check_whole.h"
#include "engine/gpu/format.h"
#include "engine/gpu/pieces.h"

#include <stdio.h>

/* C += A B^T, with two lines along each of C's axes and one along k. One array holds A, B and C,
 * block after block. Its values are small integers, so every order of summation and either
 * precision give the same result. */
enum { LINES = 2, DEPTH = 25, SHORT_LINE = 2, BLOCKS_OF_C = LINES * LINES };

struct trial {
  const struct resources *resources;
  salvo_type type;
  enum kernel_family family;
  struct scope scope;
  int32_t size[LINES];
  int64_t first[LINES + 1];
  int64_t operand_elements, elements, bytes;
  char *expected, *found;
  char detail[128]; /* of the first failure; empty if there is none */
};

/* In elements, from the start of its matrix. */
static int64_t c_offset(const struct trial *t, int row, int col) {
  return t->first[row] * t->first[LINES] + t->size[row] * t->first[col];
}

static void multiply_on_host(const struct trial *t, int row, int col) {
  const int64_t m = t->size[row], n = t->size[col];
  const int64_t a = t->first[row] * DEPTH, b = t->operand_elements + t->first[col] * DEPTH;
  const int64_t c = 2 * t->operand_elements + c_offset(t, row, col);
  for (int64_t i = 0; i < m * n; i++) {
    salvo_scalar sum = element_get(t->type, t->expected, c + i);
    for (int64_t k = 0; k < DEPTH; k++) {
      const salvo_scalar x = element_get(t->type, t->expected, a + i % m + k * m);
      const salvo_scalar y = element_get(t->type, t->expected, b + i / m + k * n);
      sum = (salvo_scalar){sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re};
    }
    element_set(t->type, t->expected, c + i, sum);
  }
}

/* The first line nearly fills a tile, so the second starts another. */
static salvo_status start(struct trial *t, int64_t edge) {
  t->size[0] = (int32_t)(t->first[1] = edge - 1);
  t->size[1] = SHORT_LINE;
  t->first[LINES] = edge - 1 + SHORT_LINE;
  t->operand_elements = t->first[LINES] * DEPTH;
  t->elements = 2 * t->operand_elements + t->first[LINES] * t->first[LINES];
  t->bytes = t->elements * type_bytes(t->type);
  t->expected = SCOPE_NEW(&t->scope, char, t->bytes);
  t->found = SCOPE_NEW(&t->scope, char, t->bytes);
  TRY(t->scope.status);
  for (int64_t i = 0; i < t->elements; i++)
    element_set(t->type, t->found, i,
                (salvo_scalar){(double)(i * 7 % 11 + 1), (double)(i * 5 % 13 - 14)});
  copy_bytes(t->expected, t->found, t->bytes);
  for (int block = 0; block < BLOCKS_OF_C; block++)
    multiply_on_host(t, block / LINES, block % LINES);
  return SALVO_SUCCESS;
}

static bool agrees(const struct trial *t) {
  return memcmp(t->found, t->expected, (size_t)t->bytes) == 0;
}

/* In pieces, which need no memory but the staging's. */
static salvo_status try_tiles(struct trial *t, int64_t edge) {
  static const int32_t numbers[] = {0, 1}, depth[] = {DEPTH};
  static const uint8_t classes[LINES] = {0};
  TRY(start(t, edge));
  const int64_t element = type_bytes(t->type), operand_bytes = t->operand_elements * element;
  const struct extent outer = {t->size, t->first, .size_class = classes, .local_count = LINES,
                               .global = numbers};
  const struct extent inner = {depth, t->first, .size_class = classes, .local_count = 1,
                               .global = numbers};
  const int64_t c_elements = t->elements - 2 * t->operand_elements;
  const struct storage c = {
      LINES,
      BLOCKS_OF_C,
      c_elements,
      (int64_t[]){0, LINES, BLOCKS_OF_C},
      (int32_t[]){0, 1, 0, 1},
      (int64_t[]){0, c_offset(t, 0, 1), c_offset(t, 1, 0), c_offset(t, 1, 1), c_elements},
      .values = {.host = t->found + 2 * operand_bytes, .bytes = c_elements * element}};
  const struct mixing mixing = tiles_mixing(
      t->resources->settings, &(struct problem){t->type, salvo_real(1), .eps = 1}, t->family, edge);
  /* With mixed precision, these keys put C's first block in single, and the others in double. */
  const int32_t key = (int32_t)max64(mixing.margin / 2, 1);
  const struct block_ref refs[] = {
      {.key = key}, {.row = 1, .key = 2 * key, .offset = t->first[1] * DEPTH * element}};
  struct pieces pieces = {.resources = t->resources,
                          .type = t->type,
                          .family = t->family,
                          .format = {edge, MOST_PARTS},
                          .mixing = mixing,
                          .lines = {local_lines(&outer), local_lines(&outer), local_lines(&inner)},
                          .c = &c};
  const salvo_status status =
      pieces_plan(&pieces, (struct host_refs[]){{refs, LINES}, {refs, LINES}}, &t->scope);
  if (status == SALVO_SUCCESS)
    pieces_multiply(&pieces, 0, (const void *[]){t->found, t->found + operand_bytes},
                    salvo_real(1));
  pieces_release(&pieces);
  if (status == SALVO_SUCCESS && !agrees(t))
    snprintf(t->detail, sizeof t->detail, "wrong on tiles of %d x %d", (int)edge, (int)edge);
  return status;
}

/* The device must round as the host does, which a factor of a third shows. */
static salvo_status try_arrays(struct trial *t, struct scratch *scratch) {
  TRY(start(t, FRAGMENT));
  const int64_t count = t->operand_elements, bytes = count * type_bytes(t->type);
  const int64_t work_bytes = reduction_work_bytes(count),
                all = 2 * bytes + work_bytes + 2 * SIZEOF(double);
  const struct acc_memory memories[] = {host_memory_at(t->expected),
                                        scratch_upload(scratch, t->found, all, 1)};
  TRY(scratch->status);
  double values[2][2];
  for (int on_device = 0; on_device < 2; on_device++) {
    struct device *place = on_device ? scratch->device : NULL;
    const struct acc_memory x = memories[on_device], y = acc_at(x, bytes), work = acc_at(y, bytes);
    const struct acc_memory results =
        on_device ? acc_at(work, work_bytes) : host_memory_at(values[0]);
    axpy_array(place, t->type, x, y, count, AXPY_ADD,
               (salvo_scalar){1.0 / 3, type_is_complex(t->type)});
    for (enum reduction_kind kind = REDUCTION_NORM; kind <= REDUCTION_DOT; kind++)
      reduce_array(place, &(struct array_reduction){t->type, kind, count, x, y, work,
                                                    acc_at(results, kind * SIZEOF(double))});
    if (on_device) device_download(place, LABEL_VECTORS, values[1], results, sizeof values[1]);
  }
  if (acc_has_failed(scratch->device->acc) ||
      magnitude_bits(values[0][0]) != magnitude_bits(values[1][0]) ||
      as_long(values[0][1]) != as_long(values[1][1]))
    snprintf(t->detail, sizeof t->detail, "wrong sums");
  return SALVO_SUCCESS;
}

static salvo_status try_blas(struct trial *t, struct scratch *scratch) {
  struct device *device = scratch->device;
  TRY(start(t, FRAGMENT));
  const int64_t element = type_bytes(t->type);
  const struct acc_memory a = scratch_upload(scratch, t->found, t->elements, element);
  const struct acc_memory b = acc_at(a, t->operand_elements * element),
                          c = acc_at(b, t->operand_elements * element);
  TRY(scratch->status);
  device_start_step(device);
  for (int block = 0; block < BLOCKS_OF_C; block++) {
    const int row = block / LINES, col = block % LINES;
    const int32_t m = t->size[row], n = t->size[col];
    device->acc->call->gemm(device->acc,
                            &(struct acc_gemm){t->type, m, n, DEPTH, m, n, m,
                                               acc_at(a, t->first[row] * DEPTH * element),
                                               acc_at(b, t->first[col] * DEPTH * element),
                                               acc_at(c, c_offset(t, row, col) * element)});
  }
  device_stop_step(device);
  device_follow_steps(device);
  device_download(device, LABEL_VECTORS, t->found, a, t->bytes);
  if (!agrees(t)) snprintf(t->detail, sizeof t->detail, "wrong values");
  return SALVO_SUCCESS;
}

/* Each edge has a kernel of its own for the tensor cores. */
static salvo_status run_trial(struct trial *t, struct scratch *scratch) {
  if (t->family == FAMILY_LARGE) return try_blas(t, scratch);
  const int64_t last_edge = t->family == FAMILY_TENSOR ? longest_edge(t->type) : FRAGMENT;
  for (int64_t edge = FRAGMENT; edge <= last_edge && !*t->detail; edge += FRAGMENT)
    TRY(try_tiles(t, edge));
  if (t->family == FAMILY_FMA && !*t->detail) TRY(try_arrays(t, scratch));
  if (!*t->detail && whole_product_is_wrong(t->resources, t->type, t->family))
    snprintf(t->detail, sizeof t->detail, "wrong on a whole product");
  return SALVO_SUCCESS;
}

static const char *const family_names[FAMILIES] = {"FMA kernels", "tensor-core kernels",
                                                   "large-block kernels"};

/* A launch or a library call that was refused leaves the device as it was, and fails only this
 * check. A fault shows again at the next wait. */
static void note_failure(const struct trial *t) {
  struct device *device = t->resources->device;
  char cause[MESSAGE_BYTES];
  snprintf(cause, sizeof cause, "%s",
           acc_has_failed(device->acc) ? device->acc->failure : t->detail);
  device->verdicts[t->type][t->family] = DISTRUSTED;
  device->acc->failures = 0;
  device->acc->call->finish(device->acc, device->main);
  set_message("the %s for %s failed the self-check on %s (%.600s)", family_names[t->family],
              type_name(t->type), device->info.name, cause);
}

/* Its traffic and its kernels are not counted. After a bad verdict, the message says why. */
static salvo_status check(const struct resources *resources, salvo_type type,
                          enum kernel_family family) {
  struct device *device = resources->device;
  if (device_load_kernels(device, type, family) != SALVO_SUCCESS) {
    device->verdicts[type][family] = DISTRUSTED;
    set_message("the %s for %s cannot be loaded on %s (%.600s)", family_names[family],
                type_name(type), device->info.name, salvo_error_message());
    return SALVO_SUCCESS;
  }
  int64_t bytes[DIRECTIONS], value_bytes[DIRECTIONS];
  for (int way = 0; way < DIRECTIONS; way++)
    bytes[way] = device->bytes[way], value_bytes[way] = device->value_bytes[way];
  const int64_t waits = device->waits;
  struct trial trial = {resources, type, family, .scope = scope_open(resources->host, LABEL_WORK)};
  struct scratch scratch = {device, .arena = region_memory(device->staging.on_device),
                            .arena_bytes = device->staging.on_device->used};
  salvo_status status = SALVO_SUCCESS;
  device->is_checking = true;
  TIMED(device->timers, TIMER_DEVICE_CHECK, status = run_trial(&trial, &scratch));
  device->is_checking = false;
  scratch_clear(&scratch);
  scope_close(&trial.scope);
  for (int way = 0; way < DIRECTIONS; way++) {
    device->bytes[way] = bytes[way];
    device->value_bytes[way] = value_bytes[way];
  }
  device->waits = waits;
  if (*trial.detail || acc_has_failed(device->acc)) {
    note_failure(&trial);
    return SALVO_SUCCESS;
  }
  if (status == SALVO_SUCCESS) device->verdicts[type][family] = TRUSTED;
  return status;
}

static bool failed(const struct device *device, salvo_type type, enum kernel_family family) {
  return device->verdicts[type][family] != TRUSTED && !acc_has_failed(device->acc);
}

salvo_status check_kernels(const struct resources *resources, salvo_type type) {
  struct device *device = resources->device;
  const enum verdict *verdicts = device->verdicts[type];
  if (verdicts[FAMILY_FMA] == UNCHECKED) {
    TRY(check(resources, type, FAMILY_FMA));
    if (failed(device, type, FAMILY_FMA)) device_give_up(device, salvo_error_message());
  }
  if (verdicts[FAMILY_FMA] != TRUSTED || verdicts[FAMILY_TENSOR] != UNCHECKED ||
      !type_is_double(type) || !device->info.has_tensor_cores)
    return SALVO_SUCCESS;
  TRY(check(resources, type, FAMILY_TENSOR));
  if (failed(device, type, FAMILY_TENSOR))
    settings_warn(device->settings, "%s; the FMA kernels take their place", salvo_error_message());
  return SALVO_SUCCESS;
}

salvo_status check_blas(const struct resources *resources, salvo_type type) {
  struct device *device = resources->device;
  if (device->verdicts[type][FAMILY_LARGE] != UNCHECKED) return SALVO_SUCCESS;
  TRY(check(resources, type, FAMILY_LARGE));
  if (failed(device, type, FAMILY_LARGE))
    settings_warn(device->settings, "%.900s; the kernels for small blocks take their place",
                  salvo_error_message());
  return SALVO_SUCCESS;
}
