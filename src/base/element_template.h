/* The loops behind element.h, over one real type. Define REAL and NAME(x) before including. */

static inline __attribute__((always_inline)) void NAME(copy_parts)(REAL *to, const REAL *from,
                                                                   int64_t rows, int64_t cols,
                                                                   salvo_op op, salvo_scalar scale,
                                                                   int parts) {
  const bool transpose = op & SALVO_OP_TRANSPOSE;
  const int64_t row_step = parts * (transpose ? cols : 1);
  const int64_t col_step = parts * (transpose ? 1 : rows);
  const REAL re = (REAL)scale.re, im = (REAL)scale.im;
  const REAL sign = op & SALVO_OP_CONJUGATE ? -1 : 1;
  for (int64_t j = 0; j < cols; j++)
    for (int64_t i = 0; i < rows; i++, to += parts) {
      const REAL *source = from + i * row_step + j * col_step;
      if (parts == 1) {
        to[0] = re * source[0];
        continue;
      }
      /* A real scale must not turn an infinite part into a NaN in the other. */
      const REAL x = source[0], y = sign * source[1];
      to[0] = im == 0 ? re * x : re * x - im * y;
      to[1] = im == 0 ? re * y : re * y + im * x;
    }
}

static void NAME(copy)(REAL *to, const REAL *from, int64_t rows, int64_t cols, salvo_op op,
                       salvo_scalar scale, bool is_complex) {
  if (is_complex)
    NAME(copy_parts)(to, from, rows, cols, op, scale, 2);
  else if (op & SALVO_OP_TRANSPOSE)
    NAME(copy_parts)(to, from, rows, cols, SALVO_OP_TRANSPOSE, scale, 1);
  else
    NAME(copy_parts)(to, from, rows * cols, 1, SALVO_OP_NONE, scale, 1);
}

static void NAME(add)(REAL *to, const REAL *from, int64_t count) {
  for (int64_t i = 0; i < count; i++) to[i] += from[i];
}

/* The largest magnitude_bits(), or the first that reaches `enough`. */
static uint64_t NAME(largest)(const REAL *values, int64_t count, uint64_t enough) {
  uint64_t largest = 0;
  for (int64_t i = 0; i < count && largest < enough; i++) {
    const uint64_t bits = magnitude_bits((double)values[i]);
    largest = bits > largest ? bits : largest;
  }
  return largest;
}

static double NAME(sum_of_squares)(const REAL *values, int64_t count, double scale) {
  enum { CHAINS = 8 };
  double sums[CHAINS] = {0}, total = 0;
  int64_t i = 0;
  for (; i + CHAINS <= count; i += CHAINS)
    for (int chain = 0; chain < CHAINS; chain++) {
      const double scaled = scale * (double)values[i + chain];
      sums[chain] += scaled * scaled;
    }
  for (; i < count; i++) total += (scale * (double)values[i]) * (scale * (double)values[i]);
  for (int chain = 0; chain < CHAINS; chain++) total += sums[chain];
  return total;
}

#undef REAL
#undef NAME
