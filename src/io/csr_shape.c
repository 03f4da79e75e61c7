/* A .csr file gives neither its dimension nor its symmetry. CP2K's THRESHOLD may leave the last
 * rows empty, as a cut does, and the matrix of a periodic image may be triangular, as the half of a
 * symmetric one is. */
#include "io/csr_shape.h"

#include <math.h>

#define HOW_TO_STATE "--symmetry general|symmetric, or the read option csr_symmetry, settles it"
#define STATE_IT "state its symmetry (--symmetry general|symmetric)"

static bool has_both_triangles(const struct file_description *file) {
  return file->any_above && file->any_below;
}

/* Whether each row has its diagonal entry, as far as the file goes. */
static bool has_diagonal(const struct file_description *file) {
  const struct csr_outline *outline = &file->outline;
  const bool stops_before_it = outline->last_row_end < file->rows;
  return outline->diagonal_entries > 0 && outline->diagonal_entries >= file->rows - stops_before_it;
}

/* Whether it ends as an H or an S does that was cut between two entries. */
static bool breaks_off(const struct file_description *file) {
  return has_diagonal(file) &&
         (file->cols > file->rows || file->outline.last_diagonal < file->rows);
}

/* A weighted sum of A - A^H over the leading square, which needs no memory. */
struct imbalance {
  int64_t edge;
  double sum, magnitude;
};

static salvo_status weigh(const struct entry *entry, void *state) {
  struct imbalance *imbalance = state;
  const int64_t low = min64(entry->row, entry->col), high = max64(entry->row, entry->col);
  if (low == high || high >= imbalance->edge) return SALVO_SUCCESS;
  const double weight =
      1 + (double)(fingerprint_add(fingerprint_add(0, low), high) >> 40) * 0x1p-24;
  const salvo_scalar value = entry->value;
  if (!isfinite(value.re) || !isfinite(value.im)) return SALVO_SUCCESS;
  imbalance->sum += weight * ((entry->row == low ? value.re : -value.re) + value.im);
  imbalance->magnitude = fmax(imbalance->magnitude, fmax(fabs(value.re), fabs(value.im)));
  return SALVO_SUCCESS;
}

/* An H or an S has a whole diagonal, so one that ends early is taken for cut. A matrix that is not
 * Hermitian is neither, and may have empty rows where its columns have entries. */
static salvo_status check_for_cut(const struct entries *entries, const char *path,
                                  int64_t given_dimension) {
  const struct file_description *file = &entries->description;
  const char *remedy = given_dimension > 0 ? STATE_IT : "give its block sizes and " STATE_IT;
  if (file->entries == 0)
    return FAIL(SALVO_ERROR_FILE, "%s: the file has no entries; if it is a matrix of zeros, %s",
                path, remedy);
  if (has_diagonal(file) && given_dimension > max64(file->rows, file->cols))
    return FAIL(SALVO_ERROR_FILE,
                "%s: the entries have a diagonal, but end at row %" PRId64
                ", and the block sizes sum to %" PRId64 "; is the file cut short, or are the "
                "sizes another matrix's? If its last rows are empty, %s",
                path, file->rows, given_dimension, remedy);
  if (!breaks_off(file)) return SALVO_SUCCESS;
  if (given_dimension > 0 && has_both_triangles(file)) {
    struct imbalance imbalance = {.edge = file->outline.last_diagonal};
    TRY(entries_visit(entries, weigh, &imbalance));
    TRY(comm_reduce_reals(&entries->context->comm, REDUCE_SUM, &imbalance.sum, 1));
    TRY(comm_reduce_reals(&entries->context->comm, REDUCE_MAX, &imbalance.magnitude, 1));
    if (fabs(imbalance.sum) > SINGLE_ROUNDING * imbalance.magnitude) return SALVO_SUCCESS;
  }
  if (file->cols > file->rows)
    return FAIL(SALVO_ERROR_FILE,
                "%s: the entries have a diagonal, but end at row %" PRId64 " of %" PRId64
                "; is the file cut short? If not, list a zero at the diagonal's end, or %s",
                path, file->rows, file->cols, remedy);
  return FAIL(
      SALVO_ERROR_FILE,
      "%s: the last row alone lacks its diagonal entry; is the file cut short? If not, list "
      "a zero there, or %s",
      path, remedy);
}

/* Returns whether the triangle is taken for a half, and sets `reason` unless the content tells. */
static bool guess_is_half(const struct file_description *file, const char **reason) {
  const struct csr_outline *outline = &file->outline;
  if (outline->imaginary_diagonal > SINGLE_ROUNDING * file->largest) return false;
  const bool is_half = !file->any_below && outline->last_diagonal == max64(file->rows, file->cols);
  if (!outline->is_coupled) return is_half;
  if (file->any_below)
    *reason = "a lower triangle; assumed to be all of a general";
  else if (!is_half)
    *reason = "an upper triangle without a diagonal to its end; assumed to be all of a general";
  else
    *reason = file->is_complex ? "an upper triangle; assumed to be half of a Hermitian"
                               : "an upper triangle; assumed to be half of a symmetric";
  return is_half;
}

salvo_status csr_settle_shape(struct entries *entries, const char *path, int64_t given_dimension,
                              salvo_csr_symmetry stated) {
  struct file_description *file = &entries->description;
  const struct settings *settings = &entries->context->settings;
  const bool speaks = entries->context->comm.rank == 0;
  const bool is_vouched_for =
      given_dimension > 0 && (stated == SALVO_CSR_GENERAL || stated == SALVO_CSR_SYMMETRIC);
  if (!is_vouched_for) TRY(check_for_cut(entries, path, given_dimension));

  const char *assumption = NULL;
  bool is_mirrored = stated == SALVO_CSR_SYMMETRIC;
  if (!has_both_triangles(file) && stated == SALVO_CSR_MIRROR_TRIANGLE) is_mirrored = true;
  if (!has_both_triangles(file) && stated == SALVO_CSR_GUESS)
    is_mirrored = guess_is_half(file, &assumption);
  if (is_mirrored) file->symmetry = file->is_complex ? SALVO_HERMITIAN : SALVO_SYMMETRIC;
  if (assumption && speaks)
    settings_warn(settings,
                  "%s: nothing tells the symmetry, as the file has only %s matrix. " HOW_TO_STATE,
                  path, assumption);

  const int64_t dimension = max64(given_dimension, max64(file->rows, file->cols));
  const bool is_as_stated = is_vouched_for && file->entries > 0 && !has_diagonal(file);
  if (min64(file->rows, file->cols) < dimension && !is_as_stated && speaks)
    settings_warn(settings,
                  "%s: the entries end at row %" PRId64 " and column %" PRId64
                  "; the rest of %" PRId64 " x %" PRId64 " is taken as empty%s",
                  path, file->rows, file->cols, dimension, dimension,
                  given_dimension > 0 ? "" : ". If the matrix is larger, give its block sizes");
  file->rows = file->cols = dimension;
  return SALVO_SUCCESS;
}
