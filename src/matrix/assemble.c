/* Brings queued changes to their owners and merges them with the stored blocks. */
#include "base/tuning.h"
#include "matrix/residence.h"

struct assembly {
  salvo_matrix *matrix;
  struct ref_list changes; /* once sorted: by local row, then by local column, which is the key */
  int64_t *row_start;
  struct storage grown; /* stays empty when no block is new */
};

static salvo_status list_changes(struct assembly *assembly) {
  salvo_matrix *matrix = assembly->matrix;
  TRY(matrix_check_not_lost(matrix));
  TRY(refs_create(&matrix->context->host, queue_length(&matrix->queue), NULL, &assembly->changes));
  queue_list(&matrix->queue, assembly->changes.refs);
  return SALVO_SUCCESS;
}

static salvo_status sort_changes(struct assembly *assembly) {
  struct pool *pool = &assembly->matrix->context->host;
  const struct axis *axis = assembly->matrix->distribution->axis;
  struct ref_list *list = &assembly->changes;
  assembly->row_start = host_alloc(pool, LABEL_WORK, axis[ROWS].local_count + 1, SIZEOF(int64_t));
  if (!assembly->row_start) return SALVO_ERROR_MEMORY;
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = axis[ROWS].local[list->refs[i].row];
  TRY(refs_group(pool, list, axis[ROWS].local_count, assembly->row_start));
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = axis[COLS].local[list->refs[i].col];
  return refs_sort_groups(pool, list, axis[ROWS].local_count, assembly->row_start);
}

/* Counts the columns that are stored or changed, and lists them unless `cols` is NULL. */
static int64_t merge_columns(const struct assembly *assembly, int64_t row, int32_t *cols) {
  const struct storage *old = &assembly->matrix->storage;
  const struct block_ref *change = assembly->changes.refs + assembly->row_start[row];
  const struct block_ref *end = assembly->changes.refs + assembly->row_start[row + 1];
  int64_t count = 0;
  for (salvo_range stored = storage_row(old, row); stored.begin < stored.end || change < end;) {
    const int32_t stored_col = stored.begin < stored.end ? old->col[stored.begin] : INT32_MAX;
    const int32_t col = change < end && change->key < stored_col ? change->key : stored_col;
    stored.begin += col == stored_col;
    while (change < end && change->key == col) change++;
    if (cols) cols[count] = col;
    count++;
  }
  return count;
}

static salvo_status make_room(struct assembly *assembly) {
  const salvo_matrix *matrix = assembly->matrix;
  TRY(sort_changes(assembly));
  if (assembly->changes.count == 0) return SALVO_SUCCESS;
  TRY(matrix_to_host(matrix, SALVO_READ_WRITE));
  const int64_t rows = matrix->distribution->axis[ROWS].local_count;
  struct storage *grown = &assembly->grown;
  TRY(storage_begin(grown, matrix->distribution));
  int64_t blocks = 0;
#pragma omp parallel for reduction(+ : blocks) if (assembly->changes.count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++)
    blocks += grown->row_start[row] = merge_columns(assembly, row, NULL);
  if (blocks == matrix->storage.blocks) return SALVO_SUCCESS;

  TRY(storage_allocate_index(grown, matrix->distribution));
#pragma omp parallel for if (blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++)
    merge_columns(assembly, row, grown->col + grown->row_start[row]);
  storage_set_offsets(grown, matrix->distribution);
  return storage_allocate_values(grown, matrix->context, matrix->type, NULL);
}

static void fill_row(const struct assembly *assembly, int64_t row, const struct storage *target) {
  const salvo_type type = assembly->matrix->type;
  const int64_t element = type_bytes(type);
  const struct storage *old = &assembly->matrix->storage;
  const struct block_ref *change = assembly->changes.refs + assembly->row_start[row];
  const struct block_ref *end = assembly->changes.refs + assembly->row_start[row + 1];
  salvo_range stored = storage_row(old, row);
  for (salvo_range blocks = storage_row(target, row); blocks.begin < blocks.end; blocks.begin++) {
    const int32_t col = target->col[blocks.begin];
    const int64_t count = storage_block_elements(target, blocks.begin);
    void *values = storage_values(target, blocks.begin, element);
    if (stored.begin == stored.end || old->col[stored.begin] != col)
      zero_bytes(values, count * element);
    else if (target != old)
      copy_bytes(values, storage_values(old, stored.begin++, element), count * element);
    else
      stored.begin++;
    for (; change < end && change->key == col; change++) {
      if (change->home == HOME_NOWHERE) continue;
      const struct move move = {.rows = (int32_t)count,
                                .cols = 1,
                                .action = change->tag == CHANGE_PUT ? MOVE_SET : MOVE_ADD};
      block_move(type, values, ref_values(&assembly->changes, change), &move, salvo_real(1));
    }
  }
}

static salvo_status assemble(struct assembly *assembly) {
  salvo_matrix *matrix = assembly->matrix;
  salvo_context *context = matrix->context;
  const struct axis *axis = matrix->distribution->axis;
  const struct fact facts[] = {{"the matrix to assemble", matrix->serial}};
  TRY(comm_agree_on(&context->comm, list_changes(assembly), facts, COUNT_OF(facts)));
  const struct block_shapes shapes = {axis[ROWS].size, axis[COLS].size, matrix->type};
  TRY(refs_route(context, SALVO_SUCCESS, &assembly->changes, shapes, NULL));
  TRY(comm_agree(&context->comm, make_room(assembly)));

  const bool grows = assembly->grown.values.host != NULL;
  const struct storage *target = grows ? &assembly->grown : &matrix->storage;
  const int64_t rows = assembly->changes.count > 0 ? axis[ROWS].local_count : 0;
#pragma omp parallel for schedule(dynamic, 4) if (target->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < rows; row++) fill_row(assembly, row, target);
  queue_clear(&matrix->queue, &context->host);
  if (grows) {
    storage_release(&matrix->storage, context);
    matrix->storage = assembly->grown;
    assembly->grown = (struct storage){0};
  }
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_assemble(salvo_matrix *matrix) {
  REQUIRE_POINTER(matrix);
  salvo_context *context = matrix->context;
  struct assembly assembly = {.matrix = matrix};
  timer_start(&context->timers, TIMER_ASSEMBLE);
  const salvo_status status = assemble(&assembly);
  storage_release(&assembly.grown, context);
  host_free(&context->host, assembly.row_start);
  refs_release(context, &assembly.changes);
  timer_stop(&context->timers);
  return status;
}
