/* Turns a file's entries into blocks: one pass reserves them, and another brings the entries to
 * their owners, which fill them in. A file that lists both halves of a matrix with a symmetry has
 * them compared in between. */
#include "io/fill.h"

#include "matrix/symmetry.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>

enum { RECENT_BLOCKS = 4096 };

/* By how much two halves may differ in double precision, relative to the largest value. */
#define HALVES_ROUNDING 1e-10

struct filler;

/* Works on one element of the matrix: the entry itself, or its mirror image. */
typedef salvo_status (*element_step)(struct filler *filler, const struct entry *element,
                                     const struct entry *entry);

struct filler {
  const char *path;
  struct entries *entries;
  salvo_matrix *matrix;
  element_step step;
  int32_t latest[AXES]; /* the block of the entry before */
  /* A cache of blocks, so that most entries need neither reserve their block nor search for it. */
  struct recent_block {
    int32_t row, col;
    int64_t number;
  } * recent;
  uint8_t *is_given; /* a bit for each of this rank's elements, if the file is a .csr */
};

/* Most files are sorted, so the block is mostly the latest one. */
static int32_t block_of(struct filler *filler, int which, int64_t element) {
  const struct axis *axis = &filler->matrix->distribution->axis[which];
  int32_t *block = &filler->latest[which];
  if (element < axis->first[*block] || element >= axis->first[*block + 1])
    *block = (int32_t)find_interval(axis->first, axis->count, element);
  return *block;
}

/* Finds the element's block, which is then the latest one. Returns its owner, or -1 if the matrix
 * stores its mirror image instead. */
static int locate(struct filler *filler, const struct entry *element) {
  const int32_t row = block_of(filler, ROWS, element->row),
                col = block_of(filler, COLS, element->col);
  const salvo_matrix *matrix = filler->matrix;
  return matrix_stores(matrix, row, col) ? distribution_rank(matrix->distribution, row, col) : -1;
}

/* The latest block's place in the cache. `is_new` says that it was not there. */
static struct recent_block *remember(struct filler *filler, bool *is_new) {
  const int32_t row = filler->latest[ROWS], col = filler->latest[COLS];
  struct recent_block *recent =
      &filler->recent[fingerprint_add(fingerprint_add(0, row), col) % RECENT_BLOCKS];
  *is_new = recent->row != row || recent->col != col;
  recent->row = row;
  recent->col = col;
  return recent;
}

static salvo_status reserve(struct filler *filler, const struct entry *element,
                            const struct entry *entry) {
  (void)entry;
  if (locate(filler, element) < 0) return SALVO_SUCCESS;
  bool is_new = false;
  const struct recent_block *block = remember(filler, &is_new);
  if (!is_new) return SALVO_SUCCESS;
  return salvo_matrix_reserve_block(filler->matrix, block->row, block->col);
}

/* From half a step above FLT_MAX, a value rounds to infinity. */
static bool overflows_float(double value) {
  return isfinite(value) && fabs(value) >= (double)FLT_MAX + 0x1p103;
}

PRINTF_LIKE(3)
static salvo_status reject(const struct filler *filler, const struct entry *entry,
                           const char *format, ...) {
  char line[32] = "", cause[256];
  if (entry->line > 0) snprintf(line, sizeof line, ":%" PRId64, entry->line);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return FAIL(SALVO_ERROR_FILE, "%s%s: entry (%d, %d) %s", filler->path, line, entry->row + 1,
              entry->col + 1, cause);
}

/* The element's index in this rank's values, or -1. */
static int64_t index_of(struct filler *filler, const struct entry *element) {
  const salvo_matrix *matrix = filler->matrix;
  const struct axis *axis = matrix->distribution->axis;
  if (locate(filler, element) != matrix->context->comm.rank) return -1;
  bool is_new = false;
  struct recent_block *block = remember(filler, &is_new);
  if (is_new)
    block->number =
        storage_find(&matrix->storage, axis[ROWS].local[block->row], axis[COLS].local[block->col]);
  return matrix->storage.offset[block->number] + element->row - axis[ROWS].first[block->row] +
         (element->col - axis[COLS].first[block->col]) * axis[ROWS].size[block->row];
}

static salvo_scalar value_at(const struct filler *filler, int64_t index) {
  return element_get(filler->matrix->type, filler->matrix->storage.values.host, index);
}

static salvo_status add_value(struct filler *filler, int64_t index, salvo_scalar value,
                              const struct entry *entry) {
  const salvo_matrix *matrix = filler->matrix;
  const salvo_scalar old = value_at(filler, index), sum = {old.re + value.re, old.im + value.im};
  if (!type_is_double(matrix->type) && (overflows_float(sum.re) || overflows_float(sum.im)))
    return reject(filler, entry, "is too large for single precision");
  element_set(matrix->type, matrix->storage.values.host, index, sum);
  return SALVO_SUCCESS;
}

static salvo_status subtract_halves(struct filler *filler, const struct entry *element,
                                    const struct entry *entry) {
  const int64_t index = entry->row == entry->col ? -1 : index_of(filler, element);
  if (index < 0) return SALVO_SUCCESS;
  return add_value(filler, index,
                   scalar_in_form(element->value, entry->row > entry->col ? FORM_NEGATE : 0),
                   entry);
}

/* Leaves a zero in place of the difference. */
static salvo_status check_difference(struct filler *filler, const struct entry *element,
                                     const struct entry *entry) {
  const salvo_matrix *matrix = filler->matrix;
  const struct file_description *file = &filler->entries->description;
  const int64_t index = index_of(filler, element);
  if (index < 0) return SALVO_SUCCESS;
  const double difference = hypot(value_at(filler, index).re, value_at(filler, index).im);
  const double rounding = type_is_double(matrix->type) ? HALVES_ROUNDING : SINGLE_ROUNDING;
  if (!islessequal(difference, rounding * file->largest))
    return reject(filler, entry, "contradicts entry (%d, %d) by %.3g, so the matrix is not %s",
                  entry->col + 1, entry->row + 1, difference, symmetry_name(file->symmetry));
  element_set(matrix->type, matrix->storage.values.host, index, salvo_real(0));
  return SALVO_SUCCESS;
}

static bool lists_both_halves(const struct file_description *file) {
  return file->symmetry != SALVO_GENERAL && file->any_above && file->any_below;
}

static salvo_status check_diagonal(const struct filler *filler, const struct entry *entry) {
  const struct file_description *file = &filler->entries->description;
  if (file->symmetry == SALVO_ANTISYMMETRIC && !scalar_equals(entry->value, 0))
    return reject(filler, entry,
                  "is not zero, but a skew-symmetric matrix has zeros on its diagonal");
  /* Without a header, the diagonal is all that can tell a wrong symmetry. */
  if (file->is_csr && file->symmetry == SALVO_HERMITIAN &&
      isgreater(fabs(entry->value.im), SINGLE_ROUNDING * file->largest))
    return reject(filler, entry, "has the imaginary part %.3g, so the matrix is not Hermitian",
                  entry->value.im);
  return SALVO_SUCCESS;
}

/* Returns whether the element had been given before. Its value would not show a zero. */
static bool note_as_given(struct filler *filler, int64_t index) {
  uint8_t *byte = &filler->is_given[index / 8];
  const uint8_t bit = (uint8_t)(1 << index % 8);
  const bool was_given = *byte & bit;
  *byte |= bit;
  return was_given;
}

static salvo_status store(struct filler *filler, const struct entry *element,
                          const struct entry *entry) {
  const struct file_description *file = &filler->entries->description;
  if (entry->row > entry->col && lists_both_halves(file)) return SALVO_SUCCESS;
  if (entry->row == entry->col) TRY(check_diagonal(filler, entry));
  const int64_t index = index_of(filler, element);
  if (index < 0) return SALVO_SUCCESS;
  if (file->is_csr && note_as_given(filler, index)) return reject(filler, entry, "is given twice");
  return add_value(filler, index, element->value, entry);
}

static salvo_status visit_with_image(const struct entry *entry, void *state) {
  struct filler *filler = state;
  const int form = mirror_form(filler->entries->description.symmetry, SALVO_COMPLEX_DOUBLE);
  TRY(filler->step(filler, entry, entry));
  if (!form || entry->row == entry->col) return SALVO_SUCCESS;
  const struct entry image = {entry->col, entry->row, scalar_in_form(entry->value, form), 0};
  return filler->step(filler, &image, entry);
}

static int find_owners(const struct entry *entry, void *state, int ranks[2]) {
  struct filler *filler = state;
  const struct entry image = {.row = entry->col, .col = entry->row};
  const int owner = locate(filler, entry),
            other = filler->entries->description.symmetry == SALVO_GENERAL ? -1
                                                                           : locate(filler, &image);
  int count = 0;
  if (owner >= 0) ranks[count++] = owner;
  if (other >= 0 && other != owner) ranks[count++] = other;
  return count;
}

/* Any rank can reserve a block, but only its owner can take the other steps. */
static salvo_status pass(struct filler *filler, element_step step) {
  for (int i = 0; i < RECENT_BLOCKS; i++) filler->recent[i].row = -1;
  filler->step = step;
  return step == reserve ? entries_visit(filler->entries, visit_with_image, filler)
                         : entries_deliver(filler->entries, find_owners, visit_with_image, filler);
}

salvo_status fill_with_entries(salvo_matrix *matrix, struct entries *entries, const char *path) {
  struct filler filler = {.path = path, .entries = entries, .matrix = matrix};
  filler.recent = SCOPE_ZEROED(&entries->scope, struct recent_block, RECENT_BLOCKS);
  TRY(comm_agree(&matrix->context->comm, entries->scope.status));
  TRY(pass(&filler, reserve));
  TRY(salvo_matrix_assemble(matrix));
  if (entries->description.is_csr) {
    filler.is_given = SCOPE_ZEROED(&entries->scope, uint8_t, ceil_div(matrix->storage.elements, 8));
    TRY(comm_agree(&matrix->context->comm, entries->scope.status));
  }
  if (lists_both_halves(&entries->description)) {
    TRY(pass(&filler, subtract_halves));
    TRY(pass(&filler, check_difference));
  }
  return pass(&filler, store);
}
