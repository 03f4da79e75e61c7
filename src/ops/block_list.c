/* Conversions to and from lists of blocks, for callers that keep blocks of their own. */
#include "base/threads.h"
#include "base/tuning.h"
#include "matrix/merge.h"
#include "matrix/route.h"
#include "ops/operation.h"

struct listed {
  salvo_matrix *matrix;
  const salvo_listed_block *blocks;
  int64_t count;
  bool may_borrow;
  struct storage draft;
  struct merge merge; /* only for a list that is not in order */
};

/* Also finds whether these are blocks that this rank stores, in the order in which it would. */
static salvo_status check_list(const struct listed *listed, bool *is_in_order) {
  const salvo_matrix *matrix = listed->matrix;
  const struct axis *rows = &matrix->distribution->axis[ROWS],
                    *cols = &matrix->distribution->axis[COLS];
  const int *mine = matrix->distribution->grid->mine;
  TRY(matrix_check_assembled(matrix));
  if (listed->count < 0)
    return FAIL(SALVO_ERROR_ARGUMENT, "the count is %" PRId64 ", which is negative", listed->count);
  TRY(check_array(listed->blocks, listed->count, "blocks"));
  bool in_order = true;
  for (int64_t i = 0, previous = -1; i < listed->count; i++) {
    const int64_t row = listed->blocks[i].row, col = listed->blocks[i].col;
    if (row < 0 || row >= rows->count || col < 0 || col >= cols->count)
      return matrix_check_position(matrix, row, col);
    in_order &= row * cols->count + col > previous && rows->owner[row] == mine[ROWS] &&
                cols->owner[col] == mine[COLS] && matrix_stores(matrix, row, col);
    previous = row * cols->count + col;
  }
  *is_in_order = in_order;
  return SALVO_SUCCESS;
}

/* A list may point into the matrix's old values, which are about to be freed. */
static bool may_borrow(const struct listed *listed, uintptr_t address) {
  const struct dual_buffer *old = &listed->matrix->storage.values;
  return listed->may_borrow &&
         (old->is_borrowed || address - (uintptr_t)old->host > (uintptr_t)old->bytes);
}

/* ---- Any list ---- */

static salvo_status make_refs(struct listed *listed) {
  const salvo_matrix *matrix = listed->matrix;
  TRY(refs_create(&matrix->context->host, listed->count, NULL, &listed->merge.list));
  for (int64_t i = 0; i < listed->count; i++) {
    const salvo_listed_block block = listed->blocks[i];
    struct block_ref ref = {.row = block.row,
                            .col = block.col,
                            .home = block.values ? HOME_STORED : HOME_NOWHERE,
                            .offset = (int64_t)(intptr_t)block.values};
    if (!matrix_stores(matrix, ref.row, ref.col))
      ref = ref_in_form(ref, matrix_mirror_form(matrix));
    ref.key = distribution_rank(matrix->distribution, ref.row, ref.col);
    listed->merge.list.refs[i] = ref;
  }
  return SALVO_SUCCESS;
}

static salvo_status fail_as_repeated(const struct listed *listed) {
  const struct block_ref *ref = listed->merge.list.refs;
  while (ref[0].row != ref[1].row || ref[0].col != ref[1].col) ref++;
  return FAIL(SALVO_ERROR_ARGUMENT, "block (%d, %d) of matrix \"%s\" is listed twice%s", ref->row,
              ref->col, listed->matrix->name,
              listed->matrix->symmetry != SALVO_GENERAL ? ", or beside its mirror image" : "");
}

/* Only the CPU engine reads a scattered storage, and it is faster to gather tiny blocks. */
static bool may_scatter(const struct listed *listed) {
  const salvo_matrix *matrix = listed->matrix;
  return listed->may_borrow && matrix->symmetry == SALVO_GENERAL && !matrix->context->device.acc &&
         listed->draft.elements > TINY_BLOCK_ELEMENTS * listed->draft.blocks;
}

/* The addresses that the listed blocks span, if they can stay where they are; else an empty range.
 */
static salvo_range span_to_scatter(const struct listed *listed) {
  const struct ref_list *list = &listed->merge.list;
  const int64_t element = type_bytes(listed->matrix->type);
  const salvo_range none = {0, 0};
  salvo_range span = {INT64_MAX, 0};
  if (!may_scatter(listed) || list->count > INT32_MAX) return none;
  for (int64_t i = 0; i < list->count; i++) {
    const int64_t address = list->refs[i].offset,
                  bytes = storage_block_elements(&listed->draft, i) * element;
    if (bytes == 0) continue;
    if (list->refs[i].home != HOME_STORED || !may_borrow(listed, (uintptr_t)address) ||
        (span.begin < span.end && (address - span.begin) % element != 0))
      return none;
    span = (salvo_range){min64(span.begin, address), max64(span.end, address + bytes)};
  }
  /* A panel's offsets have 32 bits. */
  return (span.end - span.begin) / element <= UINT32_MAX ? span : none;
}

static salvo_status scatter(struct listed *listed, int64_t origin) {
  struct ref_list *list = &listed->merge.list;
  struct storage *draft = &listed->draft;
  const int64_t element = type_bytes(listed->matrix->type);
  draft->scattered = host_alloc(draft->pool, LABEL_INDEX, list->count, SIZEOF(*draft->scattered));
  if (!draft->scattered) return SALVO_ERROR_MEMORY;
  for (int64_t i = 0; i < list->count; i++) {
    const bool has_values = storage_block_elements(draft, i) > 0;
    draft->scattered[i].place =
        has_values ? (uint32_t)((list->refs[i].offset - origin) / element) : 0;
    list->refs[i] = (struct block_ref){
        .key = (int32_t)(draft->scattered[i].place / TINY_BLOCK_ELEMENTS), .offset = i};
  }
  TRY(refs_sort_groups(list, 1, (int64_t[]){0, list->count}));
  for (int64_t n = 0; n < list->count; n++)
    draft->scattered[n].by_address = (uint32_t)list->refs[n].offset;
  dual_borrow(&draft->values, draft->pool, host_address(host_memory_at(NULL), origin),
              draft->elements * element);
  return SALVO_SUCCESS;
}

static salvo_status take_refs(struct listed *listed) {
  const salvo_matrix *matrix = listed->matrix;
  const struct axis *axis = matrix->distribution->axis;
  const struct ref_list *list = &listed->merge.list;
  struct storage *draft = &listed->draft;
  TRY(merge_sort(&listed->merge, matrix->distribution));
  TRY(merge_pattern(&listed->merge, matrix, PATTERN_OF_REFS, false, draft));
  if (draft->blocks < list->count) return fail_as_repeated(listed);
  const salvo_range span = span_to_scatter(listed);
  if (span.begin < span.end) return scatter(listed, span.begin);
  TRY(storage_allocate_values(draft, matrix->type, NULL));
#pragma omp parallel for schedule(guided) if (draft->values.bytes >= PARALLEL_BYTES)
  for (int64_t i = 0; i < list->count; i++) {
    const struct block_ref *ref = &list->refs[i];
    const bool is_zero = ref->home == HOME_NOWHERE;
    const struct axpy axpy = {.rows = axis[ROWS].size[ref->row],
                              .cols = axis[COLS].size[ref->col],
                              .form = is_zero ? 0 : ref->tag,
                              .action = is_zero ? AXPY_FILL : AXPY_SET};
    block_axpy(matrix->type, storage_values(draft, i, type_bytes(matrix->type)),
               is_zero ? NULL : ref_values(list, ref), &axpy, salvo_real(!is_zero));
  }
  return SALVO_SUCCESS;
}

/* ---- A list in order ---- */

/* The end of the blocks from `first` on whose values follow each other, as they will in salvo. */
static int64_t end_of_run(const struct listed *listed, int64_t first, int64_t end) {
  const int64_t element = type_bytes(listed->matrix->type), *offset = listed->draft.offset;
  const uintptr_t origin = (uintptr_t)listed->blocks[first].values;
  int64_t block = first + 1;
  while (origin && block < end &&
         ((uintptr_t)listed->blocks[block].values - origin ==
              (uintptr_t)((offset[block] - offset[first]) * element) ||
          offset[block] == offset[block + 1]))
    block++;
  return block;
}

static void copy_runs(const struct listed *listed, salvo_range blocks) {
  const struct storage *draft = &listed->draft;
  const int64_t element = type_bytes(listed->matrix->type);
  while (blocks.begin < blocks.end) {
    const int64_t end = end_of_run(listed, blocks.begin, blocks.end);
    const int64_t bytes = (draft->offset[end] - draft->offset[blocks.begin]) * element;
    void *to = storage_values(draft, blocks.begin, element);
    if (listed->blocks[blocks.begin].values)
      copy_bytes(to, listed->blocks[blocks.begin].values, bytes);
    else
      zero_bytes(to, bytes);
    blocks.begin = end;
  }
}

static salvo_status take_in_order(struct listed *listed) {
  const salvo_matrix *matrix = listed->matrix;
  const struct axis *axis = matrix->distribution->axis;
  const salvo_listed_block *blocks = listed->blocks;
  struct storage *draft = &listed->draft;
  if (listed->count == 0) return SALVO_SUCCESS;
  TRY(matrix_begin_storage(matrix, draft));
  for (int64_t row = 0, end = 0; row < draft->rows; row++) {
    const int64_t begin = end;
    while (end < listed->count && blocks[end].row == axis[ROWS].global[row]) end++;
    draft->row_start[row] = end - begin;
  }
  TRY(storage_allocate_index(draft));
  for (int64_t i = 0; i < listed->count; i++) draft->col[i] = axis[COLS].local[blocks[i].col];
  matrix_set_offsets(matrix, draft);
  if (blocks[0].values && may_borrow(listed, (uintptr_t)blocks[0].values) &&
      end_of_run(listed, 0, listed->count) == listed->count) {
    dual_borrow(&draft->values, draft->pool, blocks[0].values,
                draft->elements * type_bytes(matrix->type));
    return SALVO_SUCCESS;
  }
  if (may_scatter(listed)) {
    storage_release(draft);
    TRY(make_refs(listed));
    return take_refs(listed);
  }
  TRY(storage_allocate_values(draft, matrix->type, NULL));
  const int64_t parts = min64(draft->values.bytes / PARALLEL_BYTES + 1, listed->count);
#pragma omp parallel for schedule(dynamic) if (parts > 1)
  for (int64_t part = 0; part < parts; part++)
    copy_runs(listed, even_share(listed->count, parts, part));
  return SALVO_SUCCESS;
}

/* ---- The calls ---- */

static salvo_status take(struct listed *listed) {
  salvo_matrix *matrix = listed->matrix;
  struct comm *comm = &matrix->context->comm;
  const struct axis *axis = matrix->distribution->axis;
  const struct call call = {"salvo_matrix_from_blocks", {matrix_argument("the matrix", matrix)}};
  bool is_in_order = false;
  const salvo_status status = check_list(listed, &is_in_order);
  int64_t any_must_sort = !is_in_order;
  TRY(keeping_failure(comm_settle_call(comm, status, &call, &any_must_sort), status));
  if (any_must_sort)
    TRY(refs_route(comm, &matrix->context->timers, make_refs(listed), &listed->merge.list,
                   (struct block_shapes){axis[ROWS].size, axis[COLS].size, matrix->type}));
  TRY(comm_agree(comm, any_must_sort ? take_refs(listed) : take_in_order(listed)));
  const struct storage old = matrix->storage;
  matrix->storage = listed->draft;
  listed->draft = old;
  matrix->storage.has_unchecked_diagonal =
      matrix_checks_symmetry(matrix) && matrix->storage.blocks > 0;
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_from_blocks(salvo_matrix *matrix, int64_t count,
                                      const salvo_listed_block *blocks, int may_borrow) {
  REQUIRE_POINTER(matrix);
  struct listed listed = {matrix, blocks, count, .may_borrow = may_borrow != 0};
  context_enter(matrix->context, TIMER_CONVERT);
  const salvo_status status = take(&listed);
  storage_release(&listed.draft);
  merge_release(&listed.merge);
  context_leave(matrix->context);
  return status;
}

salvo_status salvo_matrix_list_blocks(const salvo_matrix *matrix, int64_t capacity,
                                      salvo_listed_block *blocks) {
  REQUIRE_POINTER(matrix);
  const struct storage *storage = &matrix->storage;
  const struct axis *axis = matrix->distribution->axis;
  const int64_t element = type_bytes(matrix->type);
  TRY(matrix_check_not_lost(matrix));
  if (capacity < storage->blocks)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "there is room for %" PRId64 " blocks, but this rank has %" PRId64
                " of matrix \"%s\"",
                capacity, storage->blocks, matrix->name);
  TRY(check_array(blocks, storage->blocks, "blocks"));
  TRY(matrix_to_host(matrix, SALVO_READ));
  for (int64_t row = 0; row < axis[ROWS].local_count; row++)
    for (salvo_range in_row = storage_row(storage, row); in_row.begin < in_row.end; in_row.begin++)
      blocks[in_row.begin] = (salvo_listed_block){axis[ROWS].global[row],
                                                  axis[COLS].global[storage->col[in_row.begin]],
                                                  storage_values(storage, in_row.begin, element)};
  return SALVO_SUCCESS;
}
