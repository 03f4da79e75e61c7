/* Reductions, with the very arithmetic of src/base/reduction.c: a thread for each chain. In the
 * dialect of README.md. */

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };

/* What a thread shows to the others of its reduction. */
struct chain {
  int64_t largest;
  struct reduction_result sum;
};

/* Orders like |value|, with NaNs above infinity. */
DEVICE int64_t magnitude_bits(double value) {
  return as_long(value) & INT64_MAX;
}

DEVICE double normaliser(int64_t magnitude) {
  const int64_t biased = (int64_t)2 * EXPONENT_BIAS - (magnitude >> MANTISSA_BITS);
  return as_double((biased > 1 ? biased : 1) << MANTISSA_BITS);
}

DEVICE int64_t chain_largest(GLOBAL const Real *x, int reals, int chain) {
  int64_t largest = 0;
  for (int i = chain; i < reals; i += REDUCTION_CHAINS)
    largest = magnitude_bits(x[i]) > largest ? magnitude_bits(x[i]) : largest;
  return largest;
}

DEVICE struct reduction_result chain_squares(GLOBAL const Real *x, int reals, int chain,
                                             double scale) {
  struct reduction_result total = {0, 0};
  for (int i = chain; i < reals; i += REDUCTION_CHAINS)
    total.second += (scale * x[i]) * (scale * x[i]);
  return total;
}

/* `y` is read only for a dot product. */
DEVICE struct reduction_result chain_sum(GLOBAL const Real *x, GLOBAL const Real *y, bool is_dot,
                                         struct reduction work, int chain) {
  struct reduction_result total = {0, 0};
  for (int i = chain; i < work.count; i += REDUCTION_CHAINS) {
    const int64_t re = (int64_t)i * work.stride * PARTS, im = re + PARTS - 1;
    const double x_re = x[re], x_im = x[im];
    total.first += !is_dot ? x_re : PARTS == 1 ? x_re * y[re] : x_re * y[re] + x_im * y[im];
    if (PARTS == 2) total.second += is_dot ? x_re * y[im] - x_im * y[re] : x_im;
  }
  return total;
}

/* Every thread of a group calls this, also those beyond the last reduction. `thread` counts through
 * all groups, and `mine` is the thread's place in an array that its group shares. */
DEVICE void run_reduction(int64_t thread, LOCAL struct chain *mine, int64_t kind, int64_t count,
                          GLOBAL const struct reduction *reductions,
                          GLOBAL struct reduction_result *results, GLOBAL const char *x_base,
                          GLOBAL const char *y_base) {
  const int64_t number = thread / REDUCTION_CHAINS;
  const int chain = (int)(thread % REDUCTION_CHAINS);
  struct reduction work = {0, 0, 0, 0};
  if (number < count) work = reductions[number];
  GLOBAL const Real *x = (GLOBAL const Real *)(x_base + work.x);
  GLOBAL const Real *y = kind == REDUCTION_DOT ? (GLOBAL const Real *)(y_base + work.y) : x;
  LOCAL const struct chain *chains = mine - chain;

  int64_t largest = kind == REDUCTION_NORM ? chain_largest(x, work.count * PARTS, chain) : 0;
  mine->largest = largest;
  BARRIER();
  for (int i = 0; i < REDUCTION_CHAINS; i++)
    largest = chains[i].largest > largest ? chains[i].largest : largest;
  mine->sum = kind == REDUCTION_NORM
                  ? chain_squares(x, work.count * PARTS, chain, normaliser(largest))
                  : chain_sum(x, y, kind == REDUCTION_DOT, work, chain);
  BARRIER();
  if (chain > 0 || number >= count) return;
  struct reduction_result total = {0, 0};
  for (int i = 0; i < REDUCTION_CHAINS; i++) {
    total.first += chains[i].sum.first;
    total.second += chains[i].sum.second;
  }
  if (kind == REDUCTION_NORM) total.first = as_double(largest);
  results[number] = total;
}
