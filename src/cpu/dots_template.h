/* The kernels of tile.h for a row-major A, in the widest vectors, for width_template.h to include.
 * Vectors run along k, so each element of the tile has one of its own. */

typedef JOIN(integer_like, REAL) NAME(mask)
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

/* The lines lie `apart` reals from each other. Lanes outside the mask, if there is one, count as
 * zeros, whatever they hold. */
static ALWAYS_INLINE void NAME(add_dots)(VECTOR sum[DOT_EDGE][DOT_EDGE], const REAL *a,
                                         const REAL *b, int64_t apart, const NAME(mask) * mask,
                                         const int rows, const int columns) {
  VECTOR row[DOT_EDGE];
  UNROLL for (int i = 0; i < rows; i++) {
    row[i] = *(const VECTOR *)(a + i * apart);
    if (mask) row[i] = (VECTOR)((NAME(mask))row[i] & *mask);
  }
  UNROLL for (int j = 0; j < columns; j++) {
    VECTOR column = *(const VECTOR *)(b + j * apart);
    if (mask) column = (VECTOR)((NAME(mask))column & *mask);
    UNROLL for (int i = 0; i < rows; i++) ADD_LANEWISE(sum[i][j], row[i], column);
  }
}

/* Gives lines of fewer reals than a vector has one each, filled up with zeros. */
static void NAME(pad_lines)(REAL *padded, const REAL *lines, int count, int64_t length) {
  for (int64_t i = 0; i < count; i++)
    for (int64_t lane = 0; lane < LANES; lane++)
      padded[i * LANES + lane] = lane < length ? lines[i * length + lane] : 0;
}

static void NAME(store_dots)(const struct dots_job *job, const VECTOR *sums, int rows,
                             int columns) {
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++, sums++) {
      const HALF folded = NAME(half_of)(*sums, 0) + NAME(half_of)(*sums, 1);
      REAL lanes[LANES / 2], *c = (REAL *)job->c + j * job->c_rows + i;
      memcpy(lanes, &folded, sizeof lanes);
      REAL total = job->overwrite ? 0 : *c;
      for (int lane = 0; lane < LANES / 2; lane++) total += lanes[lane];
      *c = total;
    }
}

static ALWAYS_INLINE void NAME(dots)(const struct dots_job *job, const int rows,
                                     const int columns) {
  VECTOR sum[DOT_EDGE][DOT_EDGE];
  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int i = 0; i < rows; i++) sum[i][j] = (VECTOR){0};
  }
  for (const struct product *p = job->products; p < job->products + job->count; p++) {
    int64_t k = p->k;
    if (k == 0) continue;
    const REAL *a = (const REAL *)job->a + p->offset[SIDE_A] + job->first_row * k;
    const REAL *b = (const REAL *)job->b + p->offset[SIDE_B] + job->first_column * k;
    REAL padded[SIDES][DOT_EDGE * LANES];
    if (k < LANES) {
      NAME(pad_lines)(padded[SIDE_A], a, rows, k);
      NAME(pad_lines)(padded[SIDE_B], b, columns, k);
      a = padded[SIDE_A], b = padded[SIDE_B], k = LANES;
    }
    /* Short lines end before the processor has seen where they lead. */
    uintptr_t later =
        moved(job->b, (p[1].offset[SIDE_B] + job->first_column * p[1].k) * SIZEOF(REAL));
    int64_t done = 0;
    for (; done + LANES <= k; done += LANES, later += (uintptr_t)columns * VECTOR_BYTES) {
      UNROLL for (int byte = 0; byte < columns * VECTOR_BYTES; byte += CACHE_LINE)
          prefetch(later, byte);
      NAME(add_dots)(sum, a + done, b + done, k, NULL, rows, columns);
    }
    /* The last vector overlaps the one before it. */
    if (done < k) NAME(add_dots)
    (sum, a + k - LANES, b + k - LANES, k,
     (const NAME(mask) *)((const REAL *)(lane_masks + MOST_VECTOR_WORDS) - LANES + (k - done)),
     rows, columns);
  }
  VECTOR sums[DOT_EDGE * DOT_EDGE];
  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int i = 0; i < rows; i++) sums[j * rows + i] = sum[i][j];
  }
  NAME(store_dots)(job, sums, rows, columns);
}

DOTS(DEFINE_DOTS)
static const dots_kernel JOIN(dots, REAL)[MOST_DOT_EDGE][MOST_DOT_EDGE] = {DOTS(LIST_DOTS)};
