#include "run.h"
#include "world.h"

#include <math.h>

enum { SQUARES, WEIGHTED, TRACE, TRACE_IMAG, SUMS };

static salvo_scalar element(const salvo_block *block, salvo_type type, int64_t row, int64_t col) {
  const float *floats = block->values;
  const double *doubles = block->values;
  const int64_t i = row + col * block->rows;
  switch (type) {
  case SALVO_FLOAT:
    return salvo_real((double)floats[i]);
  case SALVO_DOUBLE:
    return salvo_real(doubles[i]);
  case SALVO_COMPLEX_FLOAT:
    return (salvo_scalar){(double)floats[2 * i], (double)floats[2 * i + 1]};
  default:
    return (salvo_scalar){doubles[2 * i], doubles[2 * i + 1]};
  }
}

double block_norm(const salvo_block *block, salvo_type type) {
  long double squares = 0;
  for (int64_t i = 0; i < (int64_t)block->rows * block->cols; i++) {
    const salvo_scalar x = element(block, type, i, 0);
    squares += (long double)x.re * x.re + (long double)x.im * x.im;
  }
  return (double)sqrtl(squares);
}

/* ln(r c) is ln r + ln c, so a block needs a logarithm per row and column, not per element. */
static void add_block(const salvo_block *block, salvo_type type, long double *sums) {
  for (int64_t col = 0; col < block->cols; col++) {
    double total = 0, squares = 0;
    for (int64_t row = 0; row < block->rows; row++) {
      const salvo_scalar x = element(block, type, row, col);
      total += x.re;
      squares += x.re * x.re + x.im * x.im;
      if (block->first_row + row != block->first_col + col) continue;
      sums[TRACE] += x.re;
      sums[TRACE_IMAG] += x.im;
    }
    sums[SQUARES] += squares;

    sums[WEIGHTED] += total * log((double)(block->first_col + col + 1));
  }
  for (int64_t row = 0; row < block->rows; row++) {
    double total = 0;
    for (int64_t col = 0; col < block->cols; col++) total += element(block, type, row, col).re;
    sums[WEIGHTED] += total * log((double)(block->first_row + row + 1));
  }
}

struct measures measure(salvo_matrix *matrix) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_matrix_get_info(matrix, &info);
  salvo_block block;
  long double local[SUMS] = {0};
  for (int64_t i = 0; i < info.local_blocks; i++) {
    salvo_matrix_block_at(matrix, i, SALVO_READ, &block);
    add_block(&block, info.type, local);
  }
  double sums[SUMS];
  for (int i = 0; i < SUMS; i++) sums[i] = (double)local[i];
  world_sum(sums, SUMS);
  return (struct measures){sums[SQUARES], sums[WEIGHTED], {sums[TRACE], sums[TRACE_IMAG]}};
}

void say_trace(const salvo_matrix *matrix, salvo_scalar trace) {
  if (is_complex(matrix))
    say("trace         %.15g %+.15gi", trace.re, trace.im);
  else
    say("trace         %.15g", trace.re);
}
