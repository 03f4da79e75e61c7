/* Turns a file's entries into blocks: one pass reserves them, and a second fills them in. */
#include "io/fill.h"

#include "matrix/symmetry.h"

#include <float.h>
#include <math.h>

enum { RECENT_BLOCKS = 4096 };

struct filler {
  const char *path;
  struct entries *entries;
  salvo_matrix *matrix;
  int32_t latest[AXES]; /* the block of the entry before */
  /* A cache of blocks, so that most entries need neither reserve their block nor search for it. */
  struct recent_block {
    int32_t row, col;
    int64_t number;
  } * recent;
};

static void forget_recent(struct filler *filler) {
  for (int i = 0; i < RECENT_BLOCKS; i++) filler->recent[i].row = -1;
}

/* Most files are sorted, so the block is mostly the latest one. */
static int32_t block_of(struct filler *filler, int which, int64_t element) {
  const struct axis *axis = &filler->matrix->distribution->axis[which];
  int32_t *block = &filler->latest[which];
  if (element < axis->first[*block] || element >= axis->first[*block + 1])
    *block = (int32_t)find_interval(axis->first, axis->count, element);
  return *block;
}

/* NULL for a block that this rank does not store. `is_new` says that the block was not among the
 * recent ones. */
static struct recent_block *locate(struct filler *filler, const struct entry *entry, bool *is_new) {
  const int32_t row = block_of(filler, ROWS, entry->row), col = block_of(filler, COLS, entry->col);
  const salvo_matrix *matrix = filler->matrix;
  if (!matrix_stores(matrix, row, col) ||
      distribution_rank(matrix->distribution, row, col) != matrix->context->comm.rank)
    return NULL;
  struct recent_block *recent =
      &filler->recent[fingerprint_add(fingerprint_add(0, row), col) % RECENT_BLOCKS];
  *is_new = recent->row != row || recent->col != col;
  recent->row = row;
  recent->col = col;
  return recent;
}

static salvo_status reserve_entry(const struct entry *entry, void *state) {
  struct filler *filler = state;
  bool is_new = false;
  const struct recent_block *block = locate(filler, entry, &is_new);
  if (!block || !is_new) return SALVO_SUCCESS;
  return salvo_matrix_reserve_block(filler->matrix, block->row, block->col);
}

/* From half a step above FLT_MAX, a value rounds to infinity. */
static bool overflows_float(double value) {
  return isfinite(value) && fabs(value) >= (double)FLT_MAX + 0x1p103;
}

static salvo_status reject(const struct filler *filler, const struct entry *entry,
                           const char *cause) {
  char line[32] = "";
  if (entry->line > 0) snprintf(line, sizeof line, ":%" PRId64, entry->line);
  return FAIL(SALVO_ERROR_FILE, "%s%s: entry (%d, %d) is %s", filler->path, line, entry->row + 1,
              entry->col + 1, cause);
}

static salvo_status store_entry(const struct entry *entry, void *state) {
  struct filler *filler = state;
  const salvo_matrix *matrix = filler->matrix;
  const struct axis *axis = matrix->distribution->axis;
  bool is_new = false;
  struct recent_block *block = locate(filler, entry, &is_new);
  if (!block) return SALVO_SUCCESS;
  if (is_new)
    block->number =
        storage_find(&matrix->storage, axis[ROWS].local[block->row], axis[COLS].local[block->col]);
  const int64_t index = matrix->storage.offset[block->number] + entry->row -
                        axis[ROWS].first[block->row] +
                        (entry->col - axis[COLS].first[block->col]) * axis[ROWS].size[block->row];
  const salvo_scalar old = element_get(matrix->type, matrix->storage.values.host, index);
  if (!filler->entries->description.sums_repeats && !scalar_equals(old, 0))
    return reject(filler, entry, "given twice");
  const salvo_scalar sum = {old.re + entry->value.re, old.im + entry->value.im};
  if (!type_is_double(matrix->type) && (overflows_float(sum.re) || overflows_float(sum.im)))
    return reject(filler, entry, "too large for single precision");
  element_set(matrix->type, matrix->storage.values.host, index, sum);
  return SALVO_SUCCESS;
}

salvo_status fill_with_entries(salvo_matrix *matrix, struct entries *entries, const char *path) {
  struct filler filler = {.path = path, .entries = entries, .matrix = matrix};
  filler.recent = SCOPE_ZEROED(&entries->scope, struct recent_block, RECENT_BLOCKS);
  TRY(comm_agree(&matrix->context->comm, entries->scope.status));
  forget_recent(&filler);
  TRY(entries_visit(entries, reserve_entry, &filler));
  TRY(salvo_matrix_assemble(matrix));
  forget_recent(&filler);
  return entries_visit(entries, store_entry, &filler);
}
