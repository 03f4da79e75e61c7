#include "io/diagonal_blocks.h"

#include "base/reduction.h"
#include "io/mail.h"
#include "io/parser.h"
#include "matrix/halves.h"
#include "ops/reblock.h"
#include "ops/scratch.h"

#include <math.h>

/* DBCSR's filter treats the halves of a product's diagonal block differently, so they may differ by
 * more than rounding: by this much of the largest element in their block row. */
#define FILTER_NOISE 1e-3

/* False if this rank has no diagonal block in that row. */
static bool find_halves(const salvo_matrix *matrix, int64_t local_row, struct halves *halves) {
  const int64_t number = matrix_diagonal_block(matrix, local_row);
  if (number < 0) return false;
  const salvo_block block = matrix_block(matrix, local_row, number);
  *halves = halves_of_diagonal(matrix, block.row, block.values, block.rows);
  return true;
}

salvo_status trust_noisy_diagonal(salvo_matrix *matrix) {
  int64_t is_noisy = false;
  if (matrix->symmetry != SALVO_GENERAL) {
    struct halves halves;
    for (int64_t row = 0; row < matrix->storage.rows && !is_noisy; row++)
      is_noisy = find_halves(matrix, row, &halves) && halves_compare(matrix, &halves) > 0;
    TRY(comm_reduce_integers(&matrix->context->comm, REDUCE_MAX, &is_noisy, 1));
  }
  matrix->is_trusted = is_noisy;
  return SALVO_SUCCESS;
}

/* The largest real, or 0 if the block is not finite. */
static double scale_of(salvo_type type, const void *values, int64_t elements) {
  const double largest = block_norm(type, values, elements).first;
  return magnitude_bits(largest) < INFINITE_BITS ? largest : 0;
}

/* Without `row_scales`, which are by local row, each block is judged by its own scale. */
static salvo_status judge_blocks(const salvo_matrix *matrix, const double *row_scales,
                                 const char *path) {
  struct halves halves;
  for (int64_t row = 0; row < matrix->storage.rows; row++) {
    if (!find_halves(matrix, row, &halves)) continue;
    const struct comparison comparison = halves_join(matrix, &halves, NULL);
    const int64_t edge = halves.own.leading_dimension;
    const double difference = fmax(comparison.paired, comparison.lone),
                 scale = row_scales ? row_scales[row]
                                    : scale_of(matrix->type, halves.own.values, edge * edge);
    /* No filter empties one half, so a deep level in the same block must not excuse that. */
    const bool is_half_filled = comparison.found == FOUND_UPPER || comparison.found == FOUND_LOWER;
    if (difference > (is_half_filled ? SINGLE_ROUNDING : FILTER_NOISE) * scale)
      return FAIL(SALVO_ERROR_FILE,
                  "%s: the matrix is to be %s, but its diagonal block (%" PRId64 ", %" PRId64
                  ") is off by %.3g. The values are read as they are, into a general matrix",
                  path, symmetry_name(matrix->symmetry), halves.row + 1, halves.row + 1,
                  difference);
  }
  return SALVO_SUCCESS;
}

struct row_scale {
  int64_t row;
  double scale;
};

/* Tells the owners of diagonal blocks the scales of this local row's blocks and their images. */
static void post_scales(const salvo_matrix *matrix, int64_t row, struct mail *mail) {
  for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;) {
    const salvo_block block = matrix_block(matrix, row, blocks.begin++);
    const double scale = scale_of(matrix->type, block.values, (int64_t)block.rows * block.cols);
    const struct row_scale both[] = {{block.row, scale}, {block.col, scale}};
    for (int i = 0; i < COUNT_OF(both); i++)
      mail_add(mail, distribution_rank(matrix->distribution, both[i].row, both[i].row), &both[i],
               sizeof both[i]);
  }
}

static salvo_status find_row_scales(const salvo_matrix *matrix, struct mail *mail, double *scales) {
  enum { ROUND_BYTES = 1 << 18 };
  int64_t row = 0, bytes = 0;
  for (bool goes_on = true; goes_on;) {
    while (row < matrix->storage.rows && mail->added.length < ROUND_BYTES)
      post_scales(matrix, row++, mail);
    goes_on = row < matrix->storage.rows;
    TRY(mail_round(mail, SALVO_SUCCESS, &goes_on));
    const struct row_scale *arrived = mail_take(mail, &bytes);
    for (int64_t i = 0; i < bytes / SIZEOF(struct row_scale); i++) {
      double *scale = &scales[matrix->distribution->axis[ROWS].local[arrived[i].row]];
      *scale = fmax(*scale, arrived[i].scale);
    }
  }
  return SALVO_SUCCESS;
}

/* A block may hold nothing but noise, as a commutator's does. Only its row shows that. */
static salvo_status judge_by_rows(const salvo_matrix *matrix, struct scope *scope,
                                  const char *path) {
  struct comm *comm = &matrix->context->comm;
  double *scales = SCOPE_ZEROED(scope, double, matrix->distribution->axis[ROWS].local_count);
  TRY(comm_agree(comm, scope->status));
  struct mail mail = {.context = matrix->context};
  const salvo_status status = find_row_scales(matrix, &mail, scales);
  mail_release(&mail);
  TRY(status);
  return comm_agree(comm, judge_blocks(matrix, scales, path));
}

salvo_status settle_diagonal_blocks(salvo_matrix *matrix, const char *path) {
  salvo_context *context = matrix->context;
  TRY(trust_noisy_diagonal(matrix));
  if (!matrix->is_trusted) return SALVO_SUCCESS;
  struct scope scope = scope_open(&context->host, LABEL_FILES);
  salvo_status status = comm_agree(&context->comm, judge_blocks(matrix, NULL, path));
  if (status == SALVO_ERROR_FILE) status = judge_by_rows(matrix, &scope, path);
  scope_close(&scope);
  if (status != SALVO_ERROR_FILE) return status;

  if (context->comm.rank == 0) settings_warn(&context->settings, "%s", salvo_error_message());
  salvo_matrix *general = NULL;
  TRY(create_scratch(matrix, SALVO_GENERAL, &general));
  status = reblock(matrix, general);
  matrix->is_trusted = false;
  return replace_by_draft(matrix, general, status);
}
