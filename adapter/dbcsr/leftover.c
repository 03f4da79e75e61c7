#include "leftover.h"

#include <complex.h>

static void scale_run(salvo_type type, void *values, salvo_range run, salvo_scalar factor) {
  const double complex z = factor.re + factor.im * I;
  if (type == SALVO_FLOAT)
    for (int64_t i = run.begin; i < run.end; i++) ((float *)values)[i] *= (float)factor.re;
  if (type == SALVO_DOUBLE)
    for (int64_t i = run.begin; i < run.end; i++) ((double *)values)[i] *= factor.re;
  if (type == SALVO_COMPLEX_FLOAT)
    for (int64_t i = run.begin; i < run.end; i++) ((float complex *)values)[i] *= (float complex)z;
  if (type == SALVO_COMPLEX_DOUBLE)
    for (int64_t i = run.begin; i < run.end; i++) ((double complex *)values)[i] *= z;
}

/* The part of a range that lies in a block, counted from the block's edge. */
static salvo_range within(salvo_range range, int64_t first, int64_t size) {
  return (salvo_range){range.begin > first ? range.begin - first : 0,
                       range.end - first < size ? range.end - first : size};
}

void leftover_scale(const struct leftover *leftover, const struct operand *operand,
                    const struct block_list *list) {
  if (leftover->factor.re == 1 && leftover->factor.im == 0) return;
#pragma omp parallel for schedule(static) if (list->count >= THREADED_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) {
    salvo_block block = {0};
    salvo_matrix_get_block(operand->ours, list->blocks[i].row, list->blocks[i].col, SALVO_READ,
                           &block);
    const salvo_range rows = within(leftover->rows, block.first_row, block.rows),
                      cols = within(leftover->cols, block.first_col, block.cols);
    for (int64_t col = cols.begin; col < cols.end; col++)
      scale_run(operand->layout.type, list->blocks[i].values,
                (salvo_range){rows.begin + col * block.rows, rows.end + col * block.rows},
                leftover->factor);
  }
}
