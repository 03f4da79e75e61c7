/* The loops behind reduction.h, over one real type. Define REAL and NAME(x) before including. */

/* The largest magnitude_bits(). */
static uint64_t NAME(largest)(const REAL *values, int64_t count) {
  uint64_t largest = 0;
  for (int64_t i = 0; i < count; i++) {
    const uint64_t bits = magnitude_bits((double)values[i]);
    largest = bits > largest ? bits : largest;
  }
  return largest;
}

static struct reduction_result NAME(norm)(const REAL *values, int64_t count) {
  const uint64_t largest = NAME(largest)(values, count);
  struct reduction_result norm = {from_bits(largest), 0};
  if (largest == 0 || largest >= INFINITE_BITS) return norm;
  const double scale = normaliser(largest);
  double sums[REDUCTION_CHAINS] = {0};
  int64_t i = 0;
  for (; i + REDUCTION_CHAINS <= count; i += REDUCTION_CHAINS)
    for (int chain = 0; chain < REDUCTION_CHAINS; chain++) {
      const double scaled = scale * (double)values[i + chain];
      sums[chain] += scaled * scaled;
    }
  for (int chain = 0; chain < REDUCTION_CHAINS; chain++) {
    const double scaled = i + chain < count ? scale * (double)values[i + chain] : 0;
    norm.second += sums[chain] + scaled * scaled;
  }
  return norm;
}

/* Of conj(x) y, or of x when `y` is NULL. */
static struct reduction_result NAME(sum)(const REAL *x, const REAL *y, int64_t count,
                                         int64_t stride, int parts) {
  double re[REDUCTION_CHAINS] = {0}, im[REDUCTION_CHAINS] = {0};
  for (int64_t i = 0, at = 0; i < count; i++, at += stride * parts) {
    const int64_t chain = i & (REDUCTION_CHAINS - 1);
    if (parts == 1) {
      re[chain] += y ? (double)x[at] * (double)y[at] : (double)x[at];
      continue;
    }
    const double x_re = (double)x[at], x_im = (double)x[at + 1];
    re[chain] += y ? x_re * (double)y[at] + x_im * (double)y[at + 1] : x_re;
    im[chain] += y ? x_re * (double)y[at + 1] - x_im * (double)y[at] : x_im;
  }
  struct reduction_result total = {0, 0};
  for (int chain = 0; chain < REDUCTION_CHAINS; chain++)
    total = (struct reduction_result){total.first + re[chain], total.second + im[chain]};
  return total;
}

#undef REAL
#undef NAME
