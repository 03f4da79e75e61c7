#include "multiply/reduction.h"

#include "base/tuning.h"
#include "matrix/route.h"
#include "multiply/columns.h"
#include "storage/blockwise.h"

void reduction_begin(struct reduction *reduction, const struct problem *whole,
                     const struct workload *load) {
  struct problem *problem = &reduction->problem;
  *problem = *whole;
  problem->c = &reduction->partial;
  problem->beta = salvo_real(0);
  problem->is_partial = true;
  for (int axis = 0; axis < AXES; axis++) extent_from_workload(problem, load, axis);
}

static salvo_status list_partial_sums(struct reduction *reduction, const salvo_matrix *c) {
  const struct extent *extent = reduction->problem.extent;
  struct storage *partial = &reduction->partial;
  struct ref_list *list = &reduction->arrived.list;
  TRY(storage_bring(partial, NULL));
  TRY(refs_create(&c->context->host, partial->blocks, &partial->values, list));
  for (int64_t row = 0; row < partial->rows; row++)
    for (salvo_range blocks = storage_row(partial, row); blocks.begin < blocks.end;
         blocks.begin++) {
      const int32_t i = extent[ROWS].global[row],
                    j = extent[COLS].global[partial->col[blocks.begin]];
      list->refs[blocks.begin] =
          (struct block_ref){i, j, .offset = partial->offset[blocks.begin] * type_bytes(c->type)};
    }
  return SALVO_SUCCESS;
}

/* ---- The tree ---- */

/* Each level clears one digit of a block's signed distance from its owner. */
static void aim_at_owners(struct ref_list *list, const salvo_matrix *c, int stride) {
  const struct comm *comm = &c->context->comm;
  for (struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++) {
    const int owner = distribution_rank(c->distribution, ref->row, ref->col);
    const int ahead = (owner - comm->rank + comm->size) % comm->size;
    const int distance = ahead > comm->size / 2 ? ahead - comm->size : ahead;
    ref->key =
        (comm->rank + distance / stride % REDUCTION_RADIX * stride + comm->size) % comm->size;
  }
}

static bool begins_position(const struct ref_list *list, int64_t i) {
  return i == 0 || list->refs[i].row != list->refs[i - 1].row ||
         list->refs[i].col != list->refs[i - 1].col;
}

/* Leaves the list one ref for each position, ready to be routed again. */
static salvo_status add_on_the_way(struct ref_list *list, struct block_shapes shapes) {
  const int64_t element = type_bytes(shapes.type);
  TRY(refs_sort_by_position(list));
  int64_t elements = 0, kept = 0;
  for (int64_t i = 0; i < list->count; i++)
    if (begins_position(list, i))
      elements += (int64_t)shapes.rows[list->refs[i].row] * shapes.cols[list->refs[i].col];
  struct dual_buffer sums;
  TRY(dual_create(&sums, list->pool, NULL, LABEL_WORK, elements, element));
  for (int64_t i = 0, offset = 0; i < list->count;) {
    const struct block_ref sum = {list->refs[i].row, list->refs[i].col, .offset = offset};
    struct axpy axpy = {
        .rows = shapes.rows[sum.row], .cols = shapes.cols[sum.col], .action = AXPY_SET};
    do {
      block_axpy(shapes.type, (char *)sums.host + offset, ref_values(list, &list->refs[i]), &axpy,
                 salvo_real(1));
      axpy.action = AXPY_ADD;
    } while (++i < list->count && !begins_position(list, i));
    list->refs[kept++] = sum;
    offset += element * axpy.rows * axpy.cols;
  }
  list->count = kept;
  dual_release(&list->received);
  dual_release(list->stored);
  *list->stored = sums;
  return SALVO_SUCCESS;
}

static void send_up_the_tree(struct ref_list *list, const salvo_matrix *c,
                             struct exchange *exchange) {
  const struct axis *axis = c->distribution->axis;
  const struct block_shapes shapes = {axis[ROWS].size, axis[COLS].size, c->type};
  for (int stride = 1; stride <= exchange->comm->size / 2; stride *= REDUCTION_RADIX) {
    if (stride > 1) EXCHANGE_TRY(exchange, add_on_the_way(list, shapes));
    if (exchange->status == SALVO_SUCCESS) aim_at_owners(list, c, stride);
    refs_route_within(exchange, (struct vicinity){(REDUCTION_RADIX - 1) * stride, stride},
                      &c->context->timers, list, shapes);
  }
}

/* ---- At the owners ---- */

static void add_row(const struct reduction *reduction, const struct sparse *sum, int64_t row,
                    bool *has_value) {
  const struct merge *arrived = &reduction->arrived;
  const struct storage *new_c = sum->storage;
  const struct block_ref *ref = merge_row(arrived, row), *end = merge_row(arrived, row + 1);
  for (salvo_range blocks = storage_row(new_c, row); blocks.begin < blocks.end; blocks.begin++) {
    const int32_t col = new_c->col[blocks.begin];
    const int32_t i = sum->extent[ROWS].global[row], j = sum->extent[COLS].global[col];
    void *values = storage_values(new_c, blocks.begin, type_bytes(sum->type));
    struct axpy axpy = {.rows = sum->extent[ROWS].size[i], .cols = sum->extent[COLS].size[j]};
    for (; ref < end && ref->key == col; ref++) {
      axpy.action = has_value[blocks.begin] ? AXPY_ADD : AXPY_SET;
      block_axpy(sum->type, values, ref_values(&arrived->list, ref), &axpy, salvo_real(1));
      has_value[blocks.begin] = true;
    }
    axpy.action = AXPY_SYMMETRIZE;
    axpy.form = (uint8_t)sum->mirror_form;
    if (i == j && axpy.form) block_axpy(sum->type, values, values, &axpy, salvo_real(0));
  }
}

static salvo_status add_up(struct reduction *reduction, const struct problem *whole,
                           const salvo_matrix *c, struct scope *scope) {
  struct storage *new_c = &reduction->new_c;
  struct dropping dropping = {.sparse = c_as_sparse(whole, new_c)};
  const bool adds = reads_old_c(whole);
  if (adds) TRY(storage_bring(whole->c, NULL));
  TRY(merge_sort(&reduction->arrived, c->distribution));
  TRY(merge_pattern(&reduction->arrived, c, adds ? PATTERN_UNION : PATTERN_OF_REFS, false, new_c));
  TRY(storage_allocate_values(new_c, c->type, NULL));
  bool *has_value = SCOPE_ZEROED(scope, bool, new_c->blocks);
  TRY(scope->status);
  if (adds)
    storage_copy_scaled(new_c, has_value, whole->beta, whole->c, (struct block_choice){0}, c->type,
                        NULL);
#pragma omp parallel for schedule(dynamic) if (new_c->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < new_c->rows; row++)
    add_row(reduction, &dropping.sparse, row, has_value);
  if (!drops_small_blocks(whole)) return SALVO_SUCCESS;
  TRY(cpu_engine.reserve_drop(&dropping, (struct workspace){scope, NULL}));
  cpu_engine.drop(&dropping, whole->eps);
  return SALVO_SUCCESS;
}

void reduction_sum(struct reduction *reduction, const struct problem *whole, const salvo_matrix *c,
                   struct exchange *exchange) {
  salvo_context *context = c->context;
  struct scope scope = scope_open(&context->host, LABEL_WORK);
  reduction->arrived.list.pool = &context->host;
  EXCHANGE_TRY(exchange, list_partial_sums(reduction, c));
  send_up_the_tree(&reduction->arrived.list, c, exchange);
  timer_start(&context->timers, TIMER_COMMIT);
  EXCHANGE_TRY(exchange, add_up(reduction, whole, c, &scope));
  timer_stop(&context->timers);
  scope_close(&scope);
}

void reduction_commit(struct reduction *reduction, salvo_matrix *c) {
  storage_release(&c->storage);
  c->storage = reduction->new_c;
  reduction->new_c = (struct storage){0};
}

void reduction_release(struct reduction *reduction) {
  merge_release(&reduction->arrived);
  storage_release(&reduction->partial);
  storage_release(&reduction->new_c);
}
