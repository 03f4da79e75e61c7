/* Detects a file's format, and gives its matrix the blocks, type and symmetry that the caller
 * wants. */
#include "base/sized.h"
#include "io/block_sizes.h"
#include "io/csr_shape.h"
#include "io/dbcsr.h"
#include "io/diagonal_blocks.h"
#include "io/dimension.h"
#include "io/fill.h"
#include "matrix/symmetry.h"
#include "ops/reblock.h"

struct reader {
  salvo_grid *grid;
  const char *path;
  char path_copy[MESSAGE_BYTES];
  salvo_read_options options;
  struct scope scope;
  struct parser *parser; /* on rank 0 */
  struct size_list sizes[AXES];
  struct entries entries;
  salvo_distribution *own_distribution;
  salvo_matrix *as_stored, *matrix;
};

/* What a file says of its matrix. */
struct content {
  int64_t rows, cols;
  salvo_type type;
  salvo_symmetry symmetry;
  salvo_distribution *distribution; /* NULL if it has no blocks */
};

static salvo_status make_distribution(struct reader *reader, const struct content *file) {
  salvo_context *context = reader->grid->context;
  const struct size_list *rows = &reader->sizes[ROWS], *cols = rows;
  if (!reader->options.block_sizes_path) {
    const int64_t entries = reader->entries.description.entries;
    if (!dimension_is_credible(max64(file->rows, file->cols), DEFAULT_EDGE * entries))
      return FAIL(SALVO_ERROR_FILE,
                  "%s: the matrix would be %" PRId64 " x %" PRId64 " with only %" PRId64
                  " entries; is a number garbled? If not, give its block sizes",
                  reader->path, file->rows, file->cols, entries);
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

static salvo_status make_matrix(struct reader *reader, const struct content *file) {
  const salvo_read_options *options = &reader->options;
  salvo_distribution *distribution = options->distribution       ? options->distribution
                                     : options->block_sizes_path ? NULL
                                                                 : file->distribution;
  if (!distribution) TRY(make_distribution(reader, file));
  if (!distribution) distribution = reader->own_distribution;
  const struct axis *axis = distribution->axis;
  if (axis_elements(&axis[ROWS]) != file->rows || axis_elements(&axis[COLS]) != file->cols)
    return FAIL(SALVO_ERROR_FILE,
                "%s: the matrix is %" PRId64 " x %" PRId64 ", but the distribution is %" PRId64
                " x %" PRId64,
                reader->path, file->rows, file->cols, axis_elements(&axis[ROWS]),
                axis_elements(&axis[COLS]));
  const salvo_type type = options->type ? options->type : file->type;
  if (type_is_complex(file->type) && !type_is_complex(type))
    return FAIL(SALVO_ERROR_FILE, "%s: the matrix is complex, and cannot be read as %s",
                reader->path, type_name(type));
  const bool expands = options->expand || !distribution_is_square(distribution);
  return salvo_matrix_create(distribution, options->name, type,
                             expands ? SALVO_GENERAL : file->symmetry, &reader->matrix);
}

/* The larger dimension of the block sizes that the caller gave, or 0 if there are none. */
static int64_t given_dimension(const struct reader *reader) {
  const salvo_distribution *given = reader->options.distribution;
  if (!given) return reader->sizes[ROWS].total;
  return max64(axis_elements(&given->axis[ROWS]), axis_elements(&given->axis[COLS]));
}

/* Block sizes may reach beyond a .csr file's entries, but a garbled size does so too, and would
 * cost memory. Sizes that are not believed then fail as too large for the matrix. */
static int64_t dimension_for_csr(const struct reader *reader) {
  enum { CREDIBLE_EDGE = 2048 };
  const struct file_description *file = &reader->entries.description;
  const struct size_list *sizes = &reader->sizes[ROWS];
  const int64_t extent = max64(file->rows, file->cols);
  bool is_credible = dimension_is_credible(sizes->total, 2 * extent);
  for (int64_t i = 0; i < sizes->count; i++)
    is_credible &= ((const int32_t *)sizes->buffer.data)[i] <= max64(extent, CREDIBLE_EDGE);
  return is_credible ? given_dimension(reader) : extent;
}

static void warn_if_overruled(const struct reader *reader, salvo_symmetry in_header) {
  const salvo_csr_symmetry stated = reader->options.csr_symmetry;
  const bool is_symmetric = in_header == SALVO_SYMMETRIC || in_header == SALVO_HERMITIAN;
  if (reader->parser && ((stated == SALVO_CSR_GENERAL && in_header != SALVO_GENERAL) ||
                         (stated == SALVO_CSR_SYMMETRIC && !is_symmetric)))
    settings_warn(&reader->grid->context->settings,
                  "%s: its header says %s, which counts for more than the stated symmetry",
                  reader->path, symmetry_name(in_header));
}

static salvo_status read_entries(struct reader *reader) {
  const struct file_description *file = &reader->entries.description;
  TRY(entries_load(&reader->entries, reader->grid->context, reader->parser, reader->path));
  if (file->is_csr)
    TRY(csr_settle_shape(&reader->entries, reader->path, dimension_for_csr(reader),
                         reader->options.csr_symmetry));
  else
    warn_if_overruled(reader, file->symmetry);
  TRY(make_matrix(reader, &(struct content){file->rows, file->cols,
                                            file->is_complex ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE,
                                            file->symmetry, NULL}));
  TRY(fill_with_entries(reader->matrix, &reader->entries, reader->path));
  return file->symmetry == SALVO_HERMITIAN ? settle_diagonal_blocks(reader->matrix, reader->path)
                                           : SALVO_SUCCESS;
}

static salvo_status read_as_stored(struct reader *reader) {
  struct source source;
  salvo_status status = source_open(&source, reader->grid->context,
                                    reader->parser ? &reader->parser->input : NULL, reader->path);
  if (status == SALVO_SUCCESS)
    status = dbcsr_read(reader->grid, &source, reader->options.name, given_dimension(reader),
                        &reader->as_stored);
  source_close(&source);
  return status;
}

static salvo_status read_blocks(struct reader *reader) {
  TRY(read_as_stored(reader));
  salvo_matrix *stored = reader->as_stored;
  warn_if_overruled(reader, stored->symmetry);
  if (reader->options.csr_symmetry == SALVO_CSR_GENERAL)
    reader->options.expand = true;
  else
    TRY(settle_diagonal_blocks(stored, reader->path));
  const struct axis *axis = stored->distribution->axis;
  TRY(make_matrix(reader, &(struct content){axis_elements(&axis[ROWS]), axis_elements(&axis[COLS]),
                                            stored->type, stored->symmetry, stored->distribution}));
  salvo_matrix *matrix = reader->matrix;
  if (matrix->distribution != stored->distribution || matrix->type != stored->type ||
      matrix->symmetry != stored->symmetry) {
    TRY(reblock(stored, matrix));
    /* The rounding of single precision is noise in double precision. */
    return trust_noisy_diagonal(matrix);
  }
  matrix_swap(matrix, stored);
  matrix->is_trusted = stored->is_trusted && matrix->symmetry != SALVO_GENERAL;
  return SALVO_SUCCESS;
}

static salvo_status take_options(struct reader *reader, const salvo_read_options *theirs) {
  salvo_read_options *options = &reader->options;
  TRY(sized_import(options, sizeof *options, theirs, SIZE_THROUGH(salvo_read_options, expand)));
  if (!reader->path) return FAIL(SALVO_ERROR_ARGUMENT, "salvo_matrix_read: `path` is NULL");
  if (!options->name) options->name = reader->path;
  if (options->distribution && options->block_sizes_path)
    return FAIL(SALVO_ERROR_ARGUMENT, "give a distribution or a file of block sizes, not both");
  if (options->distribution && options->distribution->grid != reader->grid)
    return FAIL(SALVO_ERROR_ARGUMENT, "the distribution to read into is on another grid");
  if ((unsigned)options->csr_symmetry > SALVO_CSR_MIRROR_TRIANGLE)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_csr_symmetry", (int)options->csr_symmetry);
  if (options->reserved) return FAIL(SALVO_ERROR_ARGUMENT, "the read option `reserved` is not 0");
  return options->type ? type_check(options->type) : SALVO_SUCCESS;
}

static salvo_status open_file(struct reader *reader, bool *has_blocks) {
  reader->parser = SCOPE_ZEROED(&reader->scope, struct parser, 1);
  TRY(reader->scope.status);
  TRY(input_open(&reader->parser->input, reader->path, set_message));
  *has_blocks = dbcsr_recognises(&reader->parser->input);
  return SALVO_SUCCESS;
}

static salvo_status read_matrix(struct reader *reader, const salvo_read_options *theirs) {
  salvo_context *context = reader->grid->context;
  const salvo_read_options *options = &reader->options;
  const salvo_status status = take_options(reader, theirs);
  const struct call call = {
      "salvo_matrix_read",
      {fingerprint_argument("the grid", reader->grid->fingerprint),
       fingerprint_argument("the distribution",
                            options->distribution ? options->distribution->fingerprint : 0),
       flag_argument("whether a file gives the block sizes", options->block_sizes_path),
       integer_argument("the type", options->type),
       flag_argument("whether to expand a symmetry", options->expand),
       integer_argument("the symmetry of a .csr file", options->csr_symmetry)}};
  TRY(comm_begin_call(&context->comm, status, &call));
  TRY(share_path(&context->comm, &reader->path, reader->path_copy));
  if (options->block_sizes_path)
    TRY(size_list_read(&reader->sizes[ROWS], context, options->block_sizes_path));
  bool has_blocks = false;
  TRY(comm_agree(&context->comm,
                 context->comm.rank == 0 ? open_file(reader, &has_blocks) : SALVO_SUCCESS));
  TRY(comm_broadcast(&context->comm, &has_blocks, sizeof has_blocks, 0));
  return has_blocks ? read_blocks(reader) : read_entries(reader);
}

salvo_status salvo_matrix_read(salvo_grid *grid, const char *path,
                               const salvo_read_options *options, salvo_matrix **matrix) {
  REQUIRE_POINTER(grid);
  REQUIRE_ON_ALL_RANKS(&grid->context->comm, matrix);
  salvo_context *context = grid->context;
  struct reader reader = {
      .grid = grid, .path = path, .scope = scope_open(&context->host, LABEL_FILES)};
  context_enter(context, TIMER_READ);
  const salvo_status status = read_matrix(&reader, options);
  if (status != SALVO_SUCCESS) salvo_matrix_destroy(reader.matrix);
  *matrix = status == SALVO_SUCCESS ? reader.matrix : NULL;
  salvo_matrix_destroy(reader.as_stored);
  salvo_distribution_destroy(reader.own_distribution);
  entries_release(&reader.entries);
  if (reader.parser) input_close(&reader.parser->input);
  scope_close(&reader.scope);
  for (int which = 0; which < AXES; which++)
    buffer_release(&context->host, &reader.sizes[which].buffer);
  context_leave(context);
  return status;
}
