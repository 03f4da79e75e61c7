/* The sweep kernel of tile.h, for width_template.h to include.
 *
 * A complex product is a real one of twice the depth: B's column is read as reals, and each column
 * of A is followed by i times itself. */

/* With `half_tail`, half of the second vector reaches the column's end. Fewer of its loads and
 * stores then straddle a cache line. */
static ALWAYS_INLINE void NAME(sweep_column)(VECTOR a[SWEEP_DEPTH][SWEEP_VECTORS], const char *b,
                                             char *c, int64_t last, const int vectors,
                                             const int depth, const bool half_tail) {
  VECTOR sum[SWEEP_VECTORS];
  HALF tail = {0}, *tail_of_c = (HALF *)(c + last + VECTOR_BYTES - sizeof(HALF));
  UNROLL for (int v = 0; v < vectors - half_tail; v++) sum[v] = COLUMN_OF(c, v);
  if (half_tail) tail = *tail_of_c;
  UNROLL for (int p = 0; p < depth; p++) {
    const VECTOR factor = SPREAD(((const REAL *)b)[p]);
    UNROLL for (int v = 0; v < vectors - half_tail; v++) sum[v] += a[p][v] * factor;
    if (half_tail) tail += NAME(half_of)(a[p][1], 1) * NAME(half_of)(factor, 0);
  }
  UNROLL for (int v = 0; v < vectors - half_tail; v++) COLUMN_OF(c, v) = sum[v];
  if (half_tail) *tail_of_c = tail;
}

/* `columns` is 0, or the width of blocks that are real and just `depth` high. */
static ALWAYS_INLINE const struct panel_block *
NAME(sweep_run)(const struct sweep_job *job, VECTOR a[SWEEP_DEPTH][SWEEP_VECTORS],
                const int vectors, const int depth, const int columns, const bool half_tail) {
  const struct sweep *sweep = job->sweep;
  const int64_t element = columns ? SIZEOF(REAL) : job->element;
  const int64_t b_step = columns ? depth * element : job->b_step, c_step = job->column_step;
  const int64_t last = vectors == 1 ? 0 : job->last_vector, top = columns ? 0 : job->top;
  const struct panel_block *block = sweep->first, *end = sweep->end;
  const int64_t ahead = element * ((int64_t)sweep->later->offset - block->offset);
  const int64_t index_ahead = (const char *)sweep->later - (const char *)block;
  const int64_t b_bytes = sweep->n * b_step;
  char *const *targets = sweep->targets;
  const char *b_panel = job->b;
  for (const int32_t cutoff = sweep->cutoff; block < end && above_cutoff(block->log_norm, cutoff);
       block++) {
    const char *b = b_panel + element * block->offset;
    char *c = targets[block->col] + top;
    prefetch((uintptr_t)block, index_ahead);
    if (columns) {
      UNROLL for (int line = 0; line < columns * depth * (int)sizeof(REAL); line += CACHE_LINE) {
        prefetch((uintptr_t)b, ahead + line);
      }
      if (columns > 1 && vectors > 1) {
        const uintptr_t later_c = (uintptr_t)targets[block[SWEEP_LOOKAHEAD].col];
        UNROLL for (int line = 0; line < columns * VECTOR_BYTES * 3 / 2; line += CACHE_LINE) {
          __builtin_prefetch(address(later_c, line));
        }
      }
      UNROLL for (int j = 0; j < columns; j++) {
        NAME(sweep_column)(a, b + j * b_step, c, last, vectors, depth, half_tail);
        c += c_step;
        OPAQUE(c);
      }
      continue;
    }
    const char *b_end = b + b_bytes;
    do {
      UNROLL for (int line = 0; line < depth * (int)sizeof(REAL); line += CACHE_LINE) {
        prefetch((uintptr_t)b, ahead + line);
      }
      NAME(sweep_column)(a, b, c, last, vectors, depth, half_tail);
      c += c_step;
    } while ((b += b_step) != b_end);
  }
  return block;
}

static ALWAYS_INLINE const struct panel_block *NAME(sweep)(const struct sweep_job *job,
                                                           const int vectors, const int depth) {
  const int64_t last = vectors == 1 ? 0 : job->last_vector, a_step = job->column_step;
  const bool is_real = job->element == sizeof(REAL) || depth % 2;
  VECTOR a[SWEEP_DEPTH][SWEEP_VECTORS];
  if (is_real) {
    UNROLL for (int p = 0; p < depth; p++) {
      UNROLL for (int v = 0; v < vectors; v++) a[p][v] = COLUMN_OF(job->a + p * a_step, v);
    }
  } else {
    UNROLL for (int p = 0; p < depth; p++) {
      UNROLL for (int v = 0; v < vectors; v++) {
        a[p][v] = p % 2 ? NAME(times_i)(a[p - 1][v]) : COLUMN_OF(job->a + p / 2 * a_step, v);
      }
    }
  }

  /* In the smallest products, the loop over the columns costs as much as their arithmetic. So it is
   * unrolled for square blocks, and for those of a lone s shell or an sp pair of shells. */
  const int32_t n = job->sweep->n;
  if (depth <= UNROLLED_SWEEP_DEPTH && is_real && job->b_step == depth * SIZEOF(REAL) &&
      job->top == 0) {
    if (n == depth && vectors == 2 && LANES == 4 && last <= VECTOR_BYTES / 2)
      return NAME(sweep_run)(job, a, vectors, depth, depth, true);
    if (n == depth) return NAME(sweep_run)(job, a, vectors, depth, depth, false);
    if (n == 1) return NAME(sweep_run)(job, a, vectors, depth, 1, false);
    if (n == 4 && depth == 1) return NAME(sweep_run)(job, a, vectors, depth, 4, false);
  }
  return NAME(sweep_run)(job, a, vectors, depth, 0, false);
}
