/* The sweep kernel of tile.h, for width_template.h to include.
 *
 * A complex product is a real one of twice the depth: B's column is read as reals, and each column
 * of A is followed by i times itself. */
static ALWAYS_INLINE const struct panel_block *NAME(sweep)(const struct sweep_job *job,
                                                           const int vectors, const int depth) {
  const struct sweep *sweep = job->sweep;
  const int64_t last = vectors == 1 ? 0 : job->last_vector;
  const int64_t b_step = job->b_step, c_step = job->column_step, element = job->element;
  VECTOR a[SWEEP_DEPTH][SWEEP_VECTORS];
  if (element == sizeof(REAL) || depth % 2) {
    UNROLL for (int p = 0; p < depth; p++) {
      UNROLL for (int v = 0; v < vectors; v++) a[p][v] = COLUMN_OF(job->a + p * c_step, v);
    }
  } else {
    UNROLL for (int p = 0; p < depth; p++) {
      UNROLL for (int v = 0; v < vectors; v++) {
        a[p][v] = p % 2 ? NAME(times_i)(a[p - 1][v]) : COLUMN_OF(job->a + p / 2 * c_step, v);
      }
    }
  }

  const struct panel_block *block = sweep->first, *end = sweep->end;
  char *const *targets = sweep->targets;
  const int32_t cutoff = sweep->cutoff;
  const char *b_panel = job->b;
  const int64_t top = job->top, b_bytes = sweep->n * b_step;
  const int64_t ahead = element * ((int64_t)sweep->later->offset - block->offset);
  const int64_t index_ahead = (const char *)sweep->later - (const char *)block;
  for (; block < end && block->level > cutoff; block++) {
    const char *b = b_panel + element * block->offset, *b_end = b + b_bytes;
    char *c = targets[block->col] + top;
    prefetch((uintptr_t)block, index_ahead);
    do {
      UNROLL for (int line = 0; line < depth * (int)sizeof(REAL); line += 64) {
        prefetch((uintptr_t)b, ahead + line);
      }
      VECTOR sum[SWEEP_VECTORS];
      UNROLL for (int v = 0; v < vectors; v++) sum[v] = COLUMN_OF(c, v);
      UNROLL for (int p = 0; p < depth; p++) {
        const REAL factor = ((const REAL *)b)[p];
        UNROLL for (int v = 0; v < vectors; v++) sum[v] += a[p][v] * factor;
      }
      UNROLL for (int v = 0; v < vectors; v++) COLUMN_OF(c, v) = sum[v];
      c += c_step;
      b += b_step;
    } while (b != b_end);
  }
  return block;
}
