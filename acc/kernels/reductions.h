/* Reductions, with the very arithmetic of src/base/reduction.c. */

DEVICE struct reduction_result segment_norm(GLOBAL const Real *x, int reals) {
  uint64_t largest = 0;
  for (int i = 0; i < reals; i++)
    largest = magnitude_bits(x[i]) > largest ? magnitude_bits(x[i]) : largest;
  struct reduction_result norm = {from_bits(largest), 0};
  if (largest == 0 || largest >= INFINITE_BITS) return norm;
  const double scale = normaliser(largest);
  double sums[REDUCTION_CHAINS] = {0};
  for (int i = 0; i < reals; i += REDUCTION_CHAINS) {
    UNROLL for (int chain = 0; chain < REDUCTION_CHAINS; chain++) {
      const double scaled = i + chain < reals ? scale * x[i + chain] : 0;
      sums[chain] += scaled * scaled;
    }
  }
  UNROLL for (int chain = 0; chain < REDUCTION_CHAINS; chain++) norm.second += sums[chain];
  return norm;
}

/* Of conj(x) y, or of x when `y` is NULL. */
DEVICE struct reduction_result segment_sum(GLOBAL const Real *x, GLOBAL const Real *y, int count,
                                           int64_t stride) {
  double re[REDUCTION_CHAINS] = {0}, im[REDUCTION_CHAINS] = {0};
  for (int i = 0; i < count; i += REDUCTION_CHAINS) {
    UNROLL for (int chain = 0; chain < REDUCTION_CHAINS; chain++) {
      if (i + chain >= count) continue;
      const int64_t at = (i + chain) * stride * PARTS, last = at + PARTS - 1;
      const double x_re = x[at], x_im = x[last];
      re[chain] += !y ? x_re : PARTS == 1 ? x_re * y[at] : x_re * y[at] + x_im * y[last];
      if (PARTS == 2) im[chain] += y ? x_re * y[last] - x_im * y[at] : x_im;
    }
  }
  struct reduction_result total = {0, 0};
  UNROLL for (int chain = 0; chain < REDUCTION_CHAINS; chain++) total =
      result_of(total.first + re[chain], total.second + im[chain]);
  return total;
}

/* Of up to `most` elements, from `first` on. `y` is for REDUCTION_DOT only. */
DEVICE struct reduction_result reduce_segment(int64_t kind, GLOBAL const char *x,
                                              GLOBAL const char *y, int64_t first, int64_t most,
                                              int64_t count, int64_t stride) {
  const int64_t skipped = first * stride * PARTS;
  const int length = (int)min64(count - first, most);
  if (kind == REDUCTION_NORM) return segment_norm((GLOBAL const Real *)x + skipped, length * PARTS);
  return segment_sum((GLOBAL const Real *)x + skipped,
                     kind == REDUCTION_DOT ? (GLOBAL const Real *)y + skipped
                                           : (GLOBAL const Real *)0,
                     length, stride);
}

DEVICE void reduce_runs(const struct reduce_runs_arguments *a, int64_t run) {
  struct reduction_result total = {0, 0};
  reduction_combine(
      a->kind, &total,
      reduce_segment(a->kind, a->x, a->y, run * REDUCTION_RUN, REDUCTION_RUN, a->length, 1));
  a->results[run] = total;
}

DEVICE void reduce_diagonal(const struct reduce_diagonal_arguments *a, int64_t row) {
  GLOBAL const char *x = block_values(&a->x, find_diagonal(&a->x, &a->lines, row));
  const int64_t size = a->lines.rows[row].size;
  struct reduction_result total = {0, 0};
  for (int64_t first = 0; x && first < size; first += REDUCTION_SEGMENT)
    reduction_combine(
        REDUCTION_SUM, &total,
        reduce_segment(REDUCTION_SUM, x, x, first, REDUCTION_SEGMENT, size, size + 1));
  a->results[row] = total;
}

/* Where a block's segments start among all. They ascend, and leave each block enough. */
DEVICE int64_t first_segment(const struct storage_arrays *x, int64_t block) {
  return block + x->offset[block] / REDUCTION_SEGMENT;
}

/* For a dot product, y's block in the same position, or NULL. Otherwise the block itself. */
DEVICE GLOBAL const char *partner_of(const struct reduce_blocks_arguments *a, int64_t block) {
  if (a->kind != REDUCTION_DOT) return block_values(&a->x, block);
  return source_of(&a->y, 0, row_of_block(&a->x, a->rows, block), a->x.col[block]);
}

DEVICE void reduce_segments(const struct reduce_segments_arguments *a, int64_t segment) {
  int64_t block = 0;
  for (int64_t n = a->blocks; n > 1; n -= n / 2)
    block += first_segment(&a->x, block + n / 2) <= segment ? n / 2 : 0;
  const int64_t count = a->x.offset[block + 1] - a->x.offset[block];
  const int64_t first = (segment - first_segment(&a->x, block)) * REDUCTION_SEGMENT;
  GLOBAL const char *y = partner_of(a, block);
  if (y && first < count)
    a->segments[segment] =
        reduce_segment(a->kind, block_values(&a->x, block), y, first, REDUCTION_SEGMENT, count, 1);
}

DEVICE void reduce_blocks(const struct reduce_blocks_arguments *a, int64_t block) {
  const int64_t count = a->x.offset[block + 1] - a->x.offset[block];
  GLOBAL const char *y = partner_of(a, block);
  struct reduction_result total = {0, 0};
  for (int64_t first = 0; y && first < count; first += REDUCTION_SEGMENT)
    reduction_combine(a->kind, &total,
                      a->segments
                          ? a->segments[first_segment(&a->x, block) + first / REDUCTION_SEGMENT]
                          : reduce_segment(a->kind, block_values(&a->x, block), y, first,
                                           REDUCTION_SEGMENT, count, 1));
  if (a->mirror_form && a->lines.rows[row_of_block(&a->x, a->rows, block)].global_number !=
                            a->lines.cols[a->x.col[block]].global_number)
    total = with_image(a->kind, total, a->mirror_form);
  a->results[block] = total;
}
