/* Blocks are cut at the boundaries of both blockings. The pieces travel like blocks, and are pasted
 * together where they arrive. */
#include "ops/reblock.h"

#include "base/tuning.h"
#include "matrix/listing.h"
#include "matrix/merge.h"
#include "matrix/route.h"

/* An axis, cut into pieces. */
struct cuts {
  int32_t *size, *target; /* of each piece; the target is the new block that it lies in */
  int64_t *first;         /* each piece's first element */
  int32_t *first_piece;   /* of each old block, and then the total */
};

struct reblocking {
  struct operation operation;
  const salvo_matrix *from;
  salvo_matrix *to;
  struct cuts cuts[AXES];
  struct ref_list blocks, pieces;
  struct dual_buffer values; /* of the pieces that are cut here */
  struct merge arrived;      /* each ref's offset is the number of a piece */
};

/* Returns the number of pieces, and describes them if there is memory for that yet. */
static int64_t list_cuts(const struct axis *old, const struct axis *new, const struct cuts *cuts) {
  int64_t piece = 0;
  for (int64_t block = 0, target = 0, at = 0; block < old->count; block++) {
    for (; at < old->first[block + 1]; piece++) {
      while (new->first[target + 1] <= at) target++;
      const int64_t end = min64(old->first[block + 1], new->first[target + 1]);
      if (cuts) {
        cuts->target[piece] = (int32_t)target;
        cuts->size[piece] = (int32_t)(end - at);
        cuts->first[piece] = at;
      }
      at = end;
    }
    if (cuts) cuts->first_piece[block + 1] = (int32_t)piece;
  }
  return piece;
}

static salvo_status cut_axis(const struct axis *old, const struct axis *new, struct scope *scope,
                             struct cuts *cuts) {
  const int64_t most = old->count + new->count;
  if (most > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "two blockings of %" PRId64 " blocks together; the limit is %d", most, INT32_MAX);
  const int64_t count = list_cuts(old, new, NULL);
  *cuts =
      (struct cuts){SCOPE_NEW(scope, int32_t, count), SCOPE_NEW(scope, int32_t, count),
                    SCOPE_NEW(scope, int64_t, count), SCOPE_ZEROED(scope, int32_t, old->count + 1)};
  TRY(scope->status);
  list_cuts(old, new, cuts);
  return SALVO_SUCCESS;
}

static void cut_piece(const struct reblocking *r, const struct block_ref *block,
                      const struct block_ref *piece) {
  const struct axis *axis = r->from->distribution->axis;
  const salvo_type old_type = r->from->type, new_type = r->to->type;
  const int64_t rows = r->cuts[ROWS].size[piece->row], cols = r->cuts[COLS].size[piece->col];
  const bool is_turned = block->tag & FORM_TRANSPOSE;
  const int64_t row_step = is_turned ? axis[COLS].size[block->col] : 1,
                col_step = is_turned ? 1 : axis[ROWS].size[block->row];
  const int64_t corner =
      (r->cuts[ROWS].first[piece->row] - axis[ROWS].first[block->row]) * row_step +
      (r->cuts[COLS].first[piece->col] - axis[COLS].first[block->col]) * col_step;
  const char *from = (const char *)ref_values(&r->blocks, block) + corner * type_bytes(old_type);
  char *to = (char *)r->values.host + piece->offset;
  for (int64_t j = 0; j < cols; j++, to += rows * type_bytes(new_type)) {
    if (block->tag == 0 && old_type == new_type)
      copy_bytes(to, from + j * col_step * type_bytes(old_type), rows * type_bytes(old_type));
    else
      for (int64_t i = 0; i < rows; i++)
        element_set(
            new_type, to, i,
            scalar_in_form(element_get(old_type, from, i * row_step + j * col_step), block->tag));
  }
}

/* Advances the counts past a block's pieces, and makes those if there is memory for them yet. */
static void cut_block(const struct reblocking *r, const struct block_ref *block, int64_t *pieces,
                      int64_t *bytes) {
  const struct cuts *rows = &r->cuts[ROWS], *cols = &r->cuts[COLS];
  for (int64_t i = rows->first_piece[block->row]; i < rows->first_piece[block->row + 1]; i++)
    for (int64_t j = cols->first_piece[block->col]; j < cols->first_piece[block->col + 1]; j++) {
      if (!matrix_stores(r->to, rows->target[i], cols->target[j])) continue;
      if (r->pieces.refs) {
        r->pieces.refs[*pieces] = (struct block_ref){
            .row = (int32_t)i,
            .col = (int32_t)j,
            .offset = *bytes,
            .key = distribution_rank(r->to->distribution, rows->target[i], cols->target[j])};
        cut_piece(r, block, &r->pieces.refs[*pieces]);
      }
      ++*pieces;
      *bytes += type_bytes(r->to->type) * rows->size[i] * cols->size[j];
    }
}

/* The starts have an entry for each chunk of blocks. */
static void cut_chunks(const struct reblocking *r, int64_t chunks, int64_t *first_piece,
                       int64_t *first_byte) {
#pragma omp parallel for schedule(dynamic) if (chunks > 1)
  for (int64_t chunk = 0; chunk < chunks; chunk++)
    for (int64_t i = r->blocks.count * chunk / chunks; i < r->blocks.count * (chunk + 1) / chunks;
         i++)
      cut_block(r, &r->blocks.refs[i], &first_piece[chunk], &first_byte[chunk]);
}

static salvo_status cut(struct reblocking *r) {
  salvo_context *context = r->operation.context;
  struct scope *scope = &r->operation.scope;
  const salvo_distribution *old = r->from->distribution, *new = r->to->distribution;
  TRY(cut_axis(&old->axis[ROWS], &new->axis[ROWS], scope, &r->cuts[ROWS]));
  if (distribution_is_square(old) && distribution_is_square(new))
    r->cuts[COLS] = r->cuts[ROWS];
  else
    TRY(cut_axis(&old->axis[COLS], &new->axis[COLS], scope, &r->cuts[COLS]));
  TRY(matrix_list_blocks(r->from, (struct listing){.mirror_form = matrix_mirror_form(r->from)},
                         &r->blocks));
  const int64_t chunks = min64(r->from->storage.values.bytes / PARALLEL_BYTES + 1, PARALLEL_BLOCKS);
  int64_t *first_piece = SCOPE_ZEROED(scope, int64_t, chunks + 1),
          *first_byte = SCOPE_ZEROED(scope, int64_t, chunks + 1);
  TRY(scope->status);
  cut_chunks(r, chunks, first_piece, first_byte);
  TRY(dual_create(&r->values, &context->host, NULL, LABEL_WORK,
                  counts_to_starts(first_byte, chunks), 1));
  TRY(refs_create(&context->host, counts_to_starts(first_piece, chunks), &r->values, &r->pieces));
  cut_chunks(r, chunks, first_piece, first_byte);
  refs_release(&r->blocks);
  return SALVO_SUCCESS;
}

static void paste_row(const struct reblocking *r, int64_t row) {
  const struct storage *storage = &r->to->storage;
  const int64_t element = type_bytes(r->to->type);
  const struct block_ref *ref = merge_row(&r->arrived, row), *end = merge_row(&r->arrived, row + 1);
  for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end; blocks.begin++) {
    const salvo_block block = matrix_block(r->to, row, blocks.begin);
    zero_bytes(block.values, element * block.rows * block.cols);
    for (; ref < end && ref->col == block.col; ref++) {
      const struct block_ref *piece = &r->pieces.refs[ref->offset];
      const int64_t bytes = r->cuts[ROWS].size[piece->row] * element;
      const int64_t corner = r->cuts[ROWS].first[piece->row] - block.first_row +
                             (r->cuts[COLS].first[piece->col] - block.first_col) * block.rows;
      for (int64_t j = 0; j < r->cuts[COLS].size[piece->col]; j++)
        copy_bytes((char *)block.values + (corner + j * block.rows) * element,
                   (const char *)ref_values(&r->pieces, piece) + j * bytes, bytes);
    }
  }
}

static salvo_status paste(struct reblocking *r) {
  salvo_matrix *to = r->to;
  TRY(refs_create(&to->context->host, r->pieces.count, NULL, &r->arrived.list));
  for (int64_t i = 0; i < r->pieces.count; i++)
    r->arrived.list.refs[i] = (struct block_ref){.row = r->cuts[ROWS].target[r->pieces.refs[i].row],
                                                 .col = r->cuts[COLS].target[r->pieces.refs[i].col],
                                                 .offset = i};
  TRY(merge_sort(&r->arrived, to->distribution));
  TRY(merge_pattern(&r->arrived, to, PATTERN_OF_REFS, false, &to->storage));
  TRY(storage_allocate_values(&to->storage, to->type, NULL));
#pragma omp parallel for schedule(dynamic, 4) if (to->storage.values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < to->distribution->axis[ROWS].local_count; row++) paste_row(r, row);
  return SALVO_SUCCESS;
}

static salvo_status run(struct reblocking *r) {
  salvo_context *context = r->operation.context;
  TRY(operation_begin(&r->operation, SALVO_SUCCESS, NEEDS_HOST));
  const salvo_status status = cut(r);
  TRY(refs_route(&context->comm, &context->timers, status, &r->pieces,
                 (struct block_shapes){r->cuts[ROWS].size, r->cuts[COLS].size, r->to->type}));
  return comm_agree(&context->comm, paste(r));
}

salvo_status reblock(const salvo_matrix *from, salvo_matrix *to) {
  struct reblocking r = {
      .operation = operation_open(TIMER_CONVERT, from, to, NULL), .from = from, .to = to};
  const salvo_status status = run(&r);
  merge_release(&r.arrived);
  refs_release(&r.pieces);
  refs_release(&r.blocks);
  dual_release(&r.values);
  return operation_close(&r.operation, status);
}

salvo_status reblock_over(const salvo_matrix *from, salvo_matrix *to) {
  salvo_matrix *draft = NULL;
  TRY(create_scratch(to, to->symmetry, &draft));
  const salvo_status status = reblock(from, draft);
  return replace_by_draft(to, draft,
                          status == SALVO_SUCCESS ? salvo_matrix_filter(draft, 0) : status);
}

static salvo_status check(const salvo_matrix *from, const salvo_matrix *to) {
  const struct axis *old = from->distribution->axis, *new = to->distribution->axis;
  if (axis_elements(&old[ROWS]) != axis_elements(&new[ROWS]) ||
      axis_elements(&old[COLS]) != axis_elements(&new[COLS]))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "matrix \"%s\" is %" PRId64 " x %" PRId64 ", but \"%s\" is %" PRId64 " x %" PRId64,
                from->name, axis_elements(&old[ROWS]), axis_elements(&old[COLS]), to->name,
                axis_elements(&new[ROWS]), axis_elements(&new[COLS]));
  if (type_is_complex(from->type) && !type_is_complex(to->type))
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" is complex, but \"%s\" is real", from->name,
                to->name);
  /* Real values have a symmetry with and without conjugation. */
  const int free_form = from->symmetry != SALVO_GENERAL && !type_is_complex(from->type)
                            ? matrix_mirror_form(to) & FORM_CONJUGATE
                            : 0;
  return symmetry_check_result(to, matrix_mirror_form(from) | free_form);
}

salvo_status salvo_matrix_reblock(const salvo_matrix *from, salvo_matrix *to) {
  REQUIRE_POINTER(from);
  REQUIRE_POINTER(to);
  const struct call call = {
      __func__, {matrix_argument("the operand", from), matrix_argument("the result", to)}};
  TRY(begin_composite(&call, from, to, check(from, to)));
  return reblock_over(from, to);
}
