/* Reductions, with the very arithmetic of src/base/reduction.c. */

/* Up to REDUCTION_SEGMENT elements, `stride` apart. `y` is for REDUCTION_DOT only. */
struct segment {
  GLOBAL const Real *x, *y;
  int count;
  int64_t stride;
};

DEVICE struct segment segment_of(GLOBAL const char *x, GLOBAL const char *y, int64_t first,
                                 int64_t end, int64_t stride) {
  const int64_t skipped = first * stride * PARTS;
  const struct segment segment = {(GLOBAL const Real *)x + skipped,
                                  (GLOBAL const Real *)y + skipped,
                                  (int)min64(end - first, REDUCTION_SEGMENT), stride};
  return segment;
}

DEVICE uint64_t larger(uint64_t largest, double x) {
  return magnitude_bits(x) > largest ? magnitude_bits(x) : largest;
}

DEVICE uint64_t largest_of(struct segment s, int first, int step) {
  uint64_t largest = 0;
  for (int i = first; i < s.count * PARTS; i += step) largest = larger(largest, s.x[i]);
  return largest;
}

/* `largest` is that of the whole segment. */
DEVICE double chain_squares(struct segment s, int chain, uint64_t largest) {
  double sum = 0;
  if (largest == 0 || largest >= INFINITE_BITS) return sum;
  const double scale = normaliser(largest);
  for (int i = chain; i < s.count * PARTS; i += REDUCTION_CHAINS)
    sum += (scale * s.x[i]) * (scale * s.x[i]);
  return sum;
}

DEVICE struct reduction_result chain_sum(int64_t kind, struct segment s, int chain) {
  const bool is_dot = kind == REDUCTION_DOT;
  struct reduction_result sum = {0, 0};
  for (int i = chain; i < s.count; i += REDUCTION_CHAINS) {
    const int64_t re = i * s.stride * PARTS, im = re + PARTS - 1;
    const double x_re = s.x[re], x_im = s.x[im];
    sum.first += !is_dot ? x_re : PARTS == 1 ? x_re * s.y[re] : x_re * s.y[re] + x_im * s.y[im];
    if (PARTS == 2) sum.second += is_dot ? x_re * s.y[im] - x_im * s.y[re] : x_im;
  }
  return sum;
}

/* The chains of a norm share one scale, so their squares simply add up. */
DEVICE struct reduction_result with_chain(int64_t kind, struct reduction_result total,
                                          struct reduction_result chain) {
  return result_of(kind == REDUCTION_NORM
                       ? from_bits(larger(magnitude_bits(total.first), chain.first))
                       : total.first + chain.first,
                   total.second + chain.second);
}

/* Adds a segment's result to the total, by one thread alone. */
DEVICE void reduce_segment(int64_t kind, struct reduction_result *total, struct segment s) {
  const uint64_t largest = kind == REDUCTION_NORM ? largest_of(s, 0, 1) : 0;
  struct reduction_result ours = {0, 0};
  for (int chain = 0; chain < REDUCTION_CHAINS; chain++)
    ours = with_chain(kind, ours,
                      kind == REDUCTION_NORM
                          ? result_of(from_bits(largest), chain_squares(s, chain, largest))
                          : chain_sum(kind, s, chain));
  reduction_combine(kind, total, ours);
}

DEVICE void reduce_runs(const struct reduce_runs_arguments *a, int64_t run) {
  struct reduction_result total = {0, 0};
  reduce_segment(
      a->kind, &total,
      segment_of(a->x, a->y, run * REDUCTION_RUN, min64((run + 1) * REDUCTION_RUN, a->length), 1));
  a->results[run] = total;
}

DEVICE void reduce_diagonal(const struct reduce_diagonal_arguments *a, int64_t row) {
  GLOBAL const char *x = block_values(&a->x, find_diagonal(&a->x, &a->lines, row));
  const int64_t size = a->lines.rows[row].size;
  struct reduction_result total = {0, 0};
  for (int64_t first = 0; x && first < size; first += REDUCTION_SEGMENT)
    reduce_segment(REDUCTION_SUM, &total, segment_of(x, x, first, size, size + 1));
  a->results[row] = total;
}

/* Where a block's segments start among all. They ascend, and leave each block enough. */
DEVICE int64_t first_segment(const struct storage_arrays *x, int64_t block) {
  return block + x->offset[block] / REDUCTION_SEGMENT;
}

/* For a dot product, y's block in the same position, or NULL. Otherwise the block itself. */
DEVICE GLOBAL const char *partner_of(const struct reduce_blocks_arguments *a, int64_t block) {
  const bool is_dot = a->kind == REDUCTION_DOT;
  const int64_t other =
      is_dot ? find_block(&a->y, row_of_block(&a->x, a->rows, block), a->x.col[block]) : -1;
  GLOBAL const char *own = block_values(&a->x, block), *partner = block_values(&a->y, other);
  return is_dot ? partner : own;
}

/* An item is a chain of a segment. A norm takes two launches, of which the first finds the
 * scale. */
DEVICE void reduce_chains(const struct reduce_chains_arguments *a, int64_t item) {
  const int64_t number = item / REDUCTION_CHAINS;
  const int chain = (int)(item % REDUCTION_CHAINS);
  int64_t block = 0;
  for (int64_t n = a->blocks; n > 1; n -= n / 2)
    block += first_segment(&a->x, block + n / 2) <= number ? n / 2 : 0;
  const int64_t count = a->x.offset[block + 1] - a->x.offset[block];
  const int64_t first = (number - first_segment(&a->x, block)) * REDUCTION_SEGMENT;
  GLOBAL const char *y = partner_of(a, block);
  if (!y || first >= count) return;
  const struct segment s = segment_of(block_values(&a->x, block), y, first, count, 1);
  if (a->kind != REDUCTION_NORM) {
    a->chains[item] = chain_sum(a->kind, s, chain);
  } else if (a->finds_scale) {
    a->chains[item].first = from_bits(largest_of(s, chain, REDUCTION_CHAINS));
  } else {
    uint64_t largest = 0;
    for (int other = 0; other < REDUCTION_CHAINS; other++)
      largest = larger(largest, a->chains[item - chain + other].first);
    a->chains[item].second = chain_squares(s, chain, largest);
  }
}

DEVICE void reduce_blocks(const struct reduce_blocks_arguments *a, int64_t block) {
  const int64_t count = a->x.offset[block + 1] - a->x.offset[block];
  GLOBAL const char *y = partner_of(a, block);
  struct reduction_result total = {0, 0};
  for (int64_t first = 0; y && first < count; first += REDUCTION_SEGMENT) {
    if (!a->chains) {
      reduce_segment(a->kind, &total, segment_of(block_values(&a->x, block), y, first, count, 1));
      continue;
    }
    const int64_t number = first_segment(&a->x, block) + first / REDUCTION_SEGMENT;
    struct reduction_result ours = {0, 0};
    for (int chain = 0; chain < REDUCTION_CHAINS; chain++)
      ours = with_chain(a->kind, ours, a->chains[number * REDUCTION_CHAINS + chain]);
    reduction_combine(a->kind, &total, ours);
  }
  if (a->mirror_form && a->lines.rows[row_of_block(&a->x, a->rows, block)].global_number !=
                            a->lines.cols[a->x.col[block]].global_number)
    total = with_image(a->kind, total, a->mirror_form);
  a->results[block] = total;
}
