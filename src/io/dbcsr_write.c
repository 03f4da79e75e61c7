/* Writes DBCSR's binary format. Each rank's blocks become one rank's section of the file. With a
 * symmetry, the blocks are written as those of the upper triangle. */
#include "base/text.h"
#include "io/dbcsr.h"
#include "io/writers.h"
#include "matrix/listing.h"

struct dbcsr_writer {
  const salvo_matrix *matrix;
  struct ordered_writer *out;
  struct ref_list blocks; /* by global row and column */
  void *mirrored;         /* room for the mirror image of one block */
};

static void write_int32(struct ordered_writer *out, int64_t value) {
  ordered_write(out, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

static salvo_status list_upper_blocks(struct dbcsr_writer *writer, struct scope *scope) {
  const salvo_matrix *matrix = writer->matrix;
  const struct axis *axis = matrix->distribution->axis;
  struct ref_list *list = &writer->blocks;
  if (max64(matrix->storage.blocks, matrix->storage.elements) >= INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "DBCSR's format takes up to %d elements from a rank, not %" PRId64
                "; use more ranks",
                INT32_MAX - 1, matrix->storage.elements);
  writer->mirrored = scope_alloc(
      scope,
      matrix->symmetry == SALVO_GENERAL ? 0 : (int64_t)axis[ROWS].largest * axis[COLS].largest,
      type_bytes(matrix->type));
  TRY(scope->status);
  TRY(matrix_list_blocks(matrix, (struct listing){0}, list));
  if (matrix->symmetry == SALVO_GENERAL) return SALVO_SUCCESS;
  for (struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++)
    if (ref->row > ref->col) *ref = ref_in_form(*ref, matrix_mirror_form(matrix));
  return refs_sort_by_position(list);
}

static void write_header(const salvo_matrix *matrix, struct ordered_writer *out) {
  const struct axis *axis = matrix->distribution->axis;
  char name[DBCSR_NAME_BYTES + 1];
  snprintf(name, sizeof name, "%-*.*s", DBCSR_NAME_BYTES, DBCSR_NAME_BYTES, matrix->name);
  /* DBCSR knows the Hermitian kinds only for complex types. */
  const bool is_plain = !type_is_complex(matrix->type) && matrix->symmetry >= SALVO_HERMITIAN;
  ordered_write(out, DBCSR_MAGIC, DBCSR_MAGIC_BYTES);
  ordered_write(out, make_printable(name), DBCSR_NAME_BYTES);
  ordered_write(out, &DBCSR_SYMMETRY_LETTERS[matrix->symmetry - (is_plain ? 2 : 0)], 1);
  write_int32(out, out->comm->size);
  write_int32(out, dbcsr_type_code(matrix->type));
  for (int which = 0; which < AXES; which++) write_int32(out, axis[which].count);
  for (int which = 0; which < AXES; which++)
    ordered_write(out, axis[which].size, axis[which].count * SIZEOF(int32_t));
}

static salvo_status write_counts(const salvo_matrix *matrix, struct ordered_writer *out) {
  const struct axis *axis = matrix->distribution->axis;
  const int64_t header =
      DBCSR_HEADER_BYTES + (axis[ROWS].count + axis[COLS].count) * SIZEOF(int32_t);
  TRY(ordered_writer_announce(out, (out->comm->rank == 0 ? header : 0) + 2 * SIZEOF(int32_t)));
  if (out->comm->rank == 0) write_header(matrix, out);
  write_int32(out, matrix->storage.blocks);
  write_int32(out, matrix->storage.elements);
  ordered_writer_end_round(out);
  return SALVO_SUCCESS;
}

static salvo_status write_sections(const struct dbcsr_writer *writer) {
  const salvo_matrix *matrix = writer->matrix;
  const struct axis *axis = matrix->distribution->axis;
  const struct block_ref *first = writer->blocks.refs, *end = first + writer->blocks.count;
  struct ordered_writer *out = writer->out;
  TRY(write_counts(matrix, out));

  TRY(ordered_writer_announce(out, (axis[ROWS].count + 1 + 2 * (end - first)) * SIZEOF(int32_t)));
  for (int64_t row = 0, start = 0; row <= axis[ROWS].count; row++) {
    while (first + start < end && first[start].row < row) start++;
    write_int32(out, start);
  }
  for (const struct block_ref *ref = first; ref < end; ref++) write_int32(out, ref->col + 1);
  int64_t offset = 1;
  for (const struct block_ref *ref = first; ref < end; ref++) {
    write_int32(out, offset);
    offset += (int64_t)axis[ROWS].size[ref->row] * axis[COLS].size[ref->col];
  }
  ordered_writer_end_round(out);

  TRY(ordered_writer_announce(out, matrix->storage.elements * type_bytes(matrix->type)));
  for (const struct block_ref *ref = first; ref < end; ref++) {
    const struct axpy copy = {
        .rows = axis[ROWS].size[ref->row], .cols = axis[COLS].size[ref->col], .form = ref->tag};
    const void *values = ref_values(&writer->blocks, ref);
    if (copy.form) block_axpy(matrix->type, writer->mirrored, values, &copy, salvo_real(1));
    ordered_write(out, copy.form ? writer->mirrored : values,
                  type_bytes(matrix->type) * copy.rows * copy.cols);
  }
  ordered_writer_end_round(out);
  return SALVO_SUCCESS;
}

salvo_status dbcsr_write(const salvo_matrix *matrix, struct ordered_writer *out) {
  struct scope scope = scope_open(&matrix->context->host, LABEL_FILES);
  struct dbcsr_writer writer = {.matrix = matrix, .out = out};
  salvo_status status = comm_agree(out->comm, list_upper_blocks(&writer, &scope));
  if (status == SALVO_SUCCESS) status = ordered_writer_share(out);
  if (status == SALVO_SUCCESS) status = write_sections(&writer);
  refs_release(&writer.blocks);
  scope_close(&scope);
  return status;
}
