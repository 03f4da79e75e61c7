/* A = A A + 2 A, with blocks of one element. Few lines have any, and those lie far apart, so that
 * the sets are hashed and their prefix sums have several levels. No product is small enough to be
 * skipped, but some sums are dropped. */
#include "engine/gpu/check_whole.h"

#include "engine/gpu/resident.h"

enum { LINES = 1100, USED = 7, SPACING = LINES / USED, BETA = 2, EPS = 60 };

/* Enough for the narrow groups, as the other checks have wide ones. */
enum { PARTS_IN_SPAN = 3 };

/* Zero stands for no block. */
static double element_of_a(int i, int j) {
  return (5 * i + 3 * j) % 7 < 3 ? (8 + (i + j) % 4) * ((i + j * j) % 3 ? 1 : -1) : 0;
}

static double element_of_c(int i, int j) {
  double sum = BETA * element_of_a(i, j);
  for (int k = 0; k < USED; k++) sum += element_of_a(i, k) * element_of_a(k, j);
  return fabs(sum) < EPS ? 0 : sum;
}

static salvo_status make_extent(struct scope *scope, struct extent *extent) {
  int32_t *size = SCOPE_NEW(scope, int32_t, LINES), *global = SCOPE_NEW(scope, int32_t, LINES);
  int64_t *first = SCOPE_NEW(scope, int64_t, LINES + 1);
  const uint8_t *size_class = SCOPE_ZEROED(scope, uint8_t, LINES);
  TRY(scope->status);
  for (int32_t i = 0; i < LINES; i++) first[i] = size[i] = 1, global[i] = i;
  counts_to_starts(first, LINES);
  *extent = (struct extent){size,
                            first,
                            1,
                            .size_class = size_class,
                            .local_count = LINES,
                            .global = global,
                            .local_fingerprint = fingerprint_bytes(0, __func__, sizeof __func__)};
  return SALVO_SUCCESS;
}

static salvo_status make_a(struct pool *pool, salvo_type type, const int32_t *sizes,
                           struct storage *a) {
  TRY(storage_begin(a, pool, LINES));
  zero_bytes(a->row_start, LINES * SIZEOF(int64_t));
  for (int i = 0; i < USED * USED; i++)
    a->row_start[(int64_t)(i / USED) * SPACING] += element_of_a(i / USED, i % USED) != 0;
  TRY(storage_allocate_index(a));
  for (int i = 0, block = 0; i < USED * USED; i++)
    if (element_of_a(i / USED, i % USED) != 0) a->col[block++] = i % USED * SPACING;
  storage_set_offsets(a, sizes, sizes);
  TRY(storage_allocate_values(a, type, NULL));
  for (int i = 0, block = 0; i < USED * USED; i++)
    if (element_of_a(i / USED, i % USED) != 0)
      element_set(type, a->values.host, block++, salvo_real(element_of_a(i / USED, i % USED)));
  return SALVO_SUCCESS;
}

static bool is_right(const struct storage *c, salvo_type type) {
  int64_t blocks = 0;
  for (int i = 0; i < USED * USED; i++) {
    const double wanted = element_of_c(i / USED, i % USED);
    if (wanted == 0) continue;
    const int64_t row = (int64_t)(i / USED) * SPACING;
    if (blocks == c->blocks || blocks < c->row_start[row] || blocks >= c->row_start[row + 1] ||
        c->col[blocks] != i % USED * SPACING || c->offset[blocks] != blocks ||
        blocks >= c->elements || !scalar_equals(element_get(type, c->values.host, blocks), wanted))
      return false;
    blocks++;
  }
  return blocks == c->blocks;
}

static salvo_status multiply(struct resident *resident, struct problem *problem,
                             struct scope *scope) {
  TRY(make_extent(scope, &problem->extent[ROWS]));
  problem->extent[COLS] = problem->extent[INNER] = problem->extent[ROWS];
  TRY(make_a(scope->pool, problem->type, problem->extent[ROWS].size, problem->c));
  TRY(resident_plan(resident));
  resident_seed(resident);
  resident_accumulate(resident, (struct panel_pair){0, 0});
  TRY(resident_commit(resident, &(struct tally){0}));
  return storage_bring(problem->c, NULL);
}

bool whole_product_is_wrong(const struct resources *resources, salvo_type type,
                            enum kernel_family family) {
  struct storage a = {0};
  struct problem problem = {
      type,    {1, 0},          {BETA, 0}, EPS, .operand = {{.storage = &a}, {.storage = &a}},
      .c = &a, .is_whole = true};
  /* Its phases are not the caller's multiplication's. */
  struct timers timers = {0};
  struct resources own = *resources;
  own.timers = &timers;
  struct resident resident = {
      &(struct job){&own, .problem = &problem}, {FRAGMENT, PARTS_IN_SPAN}, .family = family};
  struct scope scope = scope_open(resources->host, LABEL_WORK);
  resources->device->is_multiplying = true; /* so that it keeps its tiles */
  const bool is_wrong =
      multiply(&resident, &problem, &scope) == SALVO_SUCCESS && !is_right(&a, type);
  resources->device->is_multiplying = false;
  resident_release(&resident);
  storage_release(&a);
  scope_close(&scope);
  device_release_product_buffers(resources->device);
  device_release_tables(resources->device);
  return is_wrong;
}
