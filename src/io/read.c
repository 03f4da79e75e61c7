/* Turns a file's entries into blocks: one pass reserves them, and a second fills them in. */
#include "base/sized.h"
#include "io/block_sizes.h"
#include "io/entries.h"
#include "matrix/matrix.h"

#include <float.h>
#include <math.h>

enum { RECENT_BLOCKS = 4096 };

struct reader {
  salvo_grid *grid;
  const char *path;
  salvo_read_options options;
  struct size_list sizes[AXES];
  struct entries entries;
  salvo_distribution *own_distribution;
  salvo_matrix *matrix;
  int32_t *block_of[AXES]; /* of each element */
  /* Spares most entries from reserving their block again, and from searching for it. */
  struct recent_block {
    int32_t row, col;
    int64_t number;
  } * recent;
};

static salvo_status make_distribution(struct reader *reader) {
  const struct file_description *file = &reader->entries.description;
  salvo_context *context = reader->grid->context;
  const struct size_list *rows = &reader->sizes[ROWS], *cols = rows;
  if (!reader->options.block_sizes_path) {
    cols = &reader->sizes[COLS];
    salvo_status status = size_list_uniform(&reader->sizes[ROWS], &context->host, file->rows);
    if (status == SALVO_SUCCESS)
      status = size_list_uniform(&reader->sizes[COLS], &context->host, file->cols);
    TRY(comm_agree(&context->comm, status));
  }
  if (rows->total != file->rows || cols->total != file->cols)
    return FAIL(
        SALVO_ERROR_FILE,
        "%s: the block sizes sum to %" PRId64 ", but the matrix in %s is %" PRId64 " x %" PRId64,
        reader->options.block_sizes_path, rows->total, reader->path, file->rows, file->cols);
  return salvo_distribution_create(reader->grid, rows->count, cols->count, rows->buffer.data,
                                   cols->buffer.data, NULL, NULL, &reader->own_distribution);
}

static salvo_status make_matrix(struct reader *reader) {
  const struct file_description *file = &reader->entries.description;
  const salvo_read_options *options = &reader->options;
  if (!options->distribution) TRY(make_distribution(reader));
  salvo_distribution *distribution =
      options->distribution ? options->distribution : reader->own_distribution;
  const struct axis *axis = distribution->axis;
  if (axis_elements(&axis[ROWS]) != file->rows || axis_elements(&axis[COLS]) != file->cols)
    return FAIL(SALVO_ERROR_FILE,
                "%s: the matrix is %" PRId64 " x %" PRId64 ", but the distribution is %" PRId64
                " x %" PRId64,
                reader->path, file->rows, file->cols, axis_elements(&axis[ROWS]),
                axis_elements(&axis[COLS]));
  const salvo_type natural = file->is_complex ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE;
  const salvo_type type = options->type ? options->type : natural;
  if (file->is_complex && !type_is_complex(type))
    return FAIL(SALVO_ERROR_FILE, "%s: the matrix is complex, and cannot be read as %s",
                reader->path, type_name(type));
  return salvo_matrix_create(distribution, options->name ? options->name : reader->path, type,
                             SALVO_GENERAL, &reader->matrix);
}

static void forget_recent(struct reader *reader) {
  for (int i = 0; i < RECENT_BLOCKS; i++) reader->recent[i].row = -1;
}

static salvo_status make_lookup_tables(struct reader *reader) {
  const struct axis *axis = reader->matrix->distribution->axis;
  struct scope *scope = &reader->entries.scope;
  reader->recent = SCOPE_ZEROED(scope, struct recent_block, RECENT_BLOCKS);
  for (int which = 0; which < AXES; which++) {
    int32_t *block_of = SCOPE_NEW(scope, int32_t, axis_elements(&axis[which]));
    TRY(scope->status);
    reader->block_of[which] = block_of;
    for (int32_t block = 0; block < axis[which].count; block++)
      for (int32_t i = 0; i < axis[which].size[block]; i++) *block_of++ = block;
  }
  return SALVO_SUCCESS;
}

/* NULL for another rank's block. `is_new` says that the block was not among the recent ones. */
static struct recent_block *locate(const struct reader *reader, const struct entry *entry,
                                   bool *is_new) {
  const int32_t row = reader->block_of[ROWS][entry->row], col = reader->block_of[COLS][entry->col];
  const salvo_matrix *matrix = reader->matrix;
  if (distribution_rank(matrix->distribution, row, col) != matrix->context->comm.rank) return NULL;
  struct recent_block *recent =
      &reader->recent[fingerprint_add(fingerprint_add(0, row), col) % RECENT_BLOCKS];
  *is_new = recent->row != row || recent->col != col;
  recent->row = row;
  recent->col = col;
  return recent;
}

static salvo_status reserve_entry(const struct entry *entry, void *state) {
  const struct reader *reader = state;
  bool is_new = false;
  const struct recent_block *block = locate(reader, entry, &is_new);
  if (!block || !is_new) return SALVO_SUCCESS;
  return salvo_matrix_reserve_block(reader->matrix, block->row, block->col);
}

/* From half a step above FLT_MAX, a value rounds to infinity. */
static bool overflows_float(double value) {
  return isfinite(value) && fabs(value) >= (double)FLT_MAX + 0x1p103;
}

static salvo_status reject(const struct reader *reader, const struct entry *entry,
                           const char *cause) {
  char line[32] = "";
  if (entry->line > 0) snprintf(line, sizeof line, ":%" PRId64, entry->line);
  return FAIL(SALVO_ERROR_FILE, "%s%s: entry (%d, %d) is %s", reader->path, line, entry->row + 1,
              entry->col + 1, cause);
}

static salvo_status store_entry(const struct entry *entry, void *state) {
  const struct reader *reader = state;
  const salvo_matrix *matrix = reader->matrix;
  const struct axis *axis = matrix->distribution->axis;
  bool is_new = false;
  struct recent_block *block = locate(reader, entry, &is_new);
  if (!block) return SALVO_SUCCESS;
  if (is_new)
    block->number =
        storage_find(&matrix->storage, axis[ROWS].local[block->row], axis[COLS].local[block->col]);
  const int64_t index = matrix->storage.offset[block->number] + entry->row -
                        axis[ROWS].first[block->row] +
                        (entry->col - axis[COLS].first[block->col]) * axis[ROWS].size[block->row];
  const salvo_scalar old = element_get(matrix->type, matrix->storage.values.host, index);
  if (!reader->entries.description.sums_repeats && !scalar_equals(old, 0))
    return reject(reader, entry, "given twice");
  const salvo_scalar sum = {old.re + entry->value.re, old.im + entry->value.im};
  if (!type_is_double(matrix->type) && (overflows_float(sum.re) || overflows_float(sum.im)))
    return reject(reader, entry, "too large for single precision");
  element_set(matrix->type, matrix->storage.values.host, index, sum);
  return SALVO_SUCCESS;
}

static salvo_status take_options(struct reader *reader, const salvo_read_options *theirs) {
  salvo_read_options *options = &reader->options;
  TRY(sized_import(options, sizeof *options, theirs, SIZE_THROUGH(salvo_read_options, reserved)));
  if (!reader->path) return FAIL(SALVO_ERROR_ARGUMENT, "salvo_matrix_read: `path` is NULL");
  if (options->reserved) return FAIL(SALVO_ERROR_ARGUMENT, "the read option `reserved` is not 0");
  if (options->distribution && options->block_sizes_path)
    return FAIL(SALVO_ERROR_ARGUMENT, "give a distribution or a file of block sizes, not both");
  if (options->distribution && options->distribution->grid != reader->grid)
    return FAIL(SALVO_ERROR_ARGUMENT, "the distribution to read into is on another grid");
  return options->type ? type_check(options->type) : SALVO_SUCCESS;
}

static salvo_status read_matrix(struct reader *reader, const salvo_read_options *theirs) {
  salvo_context *context = reader->grid->context;
  const salvo_read_options *options = &reader->options;
  const salvo_status status = take_options(reader, theirs);
  const struct fact facts[] = {
      {"the distribution to read into",
       options->distribution ? options->distribution->fingerprint : 0},
      {"whether a file gives the block sizes", options->block_sizes_path != NULL},
      {"the type to read", options->type}};
  TRY(comm_agree_on(&context->comm, status, facts, COUNT_OF(facts)));
  if (options->block_sizes_path)
    TRY(size_list_read(&reader->sizes[ROWS], context, options->block_sizes_path));
  TRY(entries_load(&reader->entries, context, reader->path));
  TRY(make_matrix(reader));
  TRY(comm_agree(&context->comm, make_lookup_tables(reader)));
  forget_recent(reader);
  TRY(entries_visit(&reader->entries, reserve_entry, reader));
  TRY(salvo_matrix_assemble(reader->matrix));
  forget_recent(reader);
  return entries_visit(&reader->entries, store_entry, reader);
}

salvo_status salvo_matrix_read(salvo_grid *grid, const char *path,
                               const salvo_read_options *options, salvo_matrix **matrix) {
  REQUIRE_POINTER(grid);
  REQUIRE_POINTER(matrix);
  salvo_context *context = grid->context;
  struct reader reader = {.grid = grid, .path = path};
  timer_start(&context->timers, TIMER_READ);
  const salvo_status status = read_matrix(&reader, options);
  if (status != SALVO_SUCCESS) salvo_matrix_destroy(reader.matrix);
  *matrix = status == SALVO_SUCCESS ? reader.matrix : NULL;
  salvo_distribution_destroy(reader.own_distribution);
  entries_release(&reader.entries);
  for (int which = 0; which < AXES; which++)
    buffer_release(&context->host, &reader.sizes[which].buffer);
  timer_stop(&context->timers);
  return status;
}
