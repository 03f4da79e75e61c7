/* The tile kernels of tile.h, for width_template.h to include. */

/* Adds one column of A times one row of B. */
static ALWAYS_INLINE void NAME(add_rank_one)(VECTOR sum[TILE_VECTORS][TILE_COLUMNS], const char *a,
                                             int64_t last, const uintptr_t *b, int64_t at,
                                             const int parts, const int vectors,
                                             const int columns) {
  if (vectors == TILE_VECTORS && REGISTERS == 16) {
    /* There is no room for the whole column, but there is for the row. */
    VECTOR factor[TILE_COLUMNS];
    UNROLL for (int j = 0; j < columns; j++) factor[j] = SPREAD(*REALS_AT(b[j], at));
    UNROLL for (int v = 0; v < vectors; v++) {
      const VECTOR piece = COLUMN_OF(a, v);
      UNROLL for (int j = 0; j < columns; j++) ADD_PRODUCT(sum[v][j], piece, factor[j]);
    }
    UNROLL for (int j = 0; j < columns; j++) STILL_NEEDED(factor[j]);
    return;
  }
  /* A complex product is a Re(b) + (i a) Im(b). */
  UNROLL for (int part = 0; part < parts; part++) {
    VECTOR column[TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
      column[v] = part ? NAME(times_i)(COLUMN_OF(a, v)) : COLUMN_OF(a, v);
    }
    UNROLL for (int j = 0; j < columns; j++) {
      const VECTOR factor = SPREAD(*REALS_AT(b[j], at + part * SIZEOF(REAL)));
      UNROLL for (int v = 0; v < vectors; v++) ADD_PRODUCT(sum[v][j], column[v], factor);
    }
    UNROLL for (int v = 0; v < vectors; v++) STILL_NEEDED(column[v]);
    if (part + 1 < parts) IN_MEMORY(a);
  }
}

static ALWAYS_INLINE void NAME(tile)(const struct tile_job *job, const int parts, const int vectors,
                                     const int columns) {
  const int64_t element = parts * (int64_t)sizeof(REAL), stride = PREFETCH_STRIDE(element);
  const int64_t last = vectors == 1 ? 0 : job->last_vector;
  const int64_t a_step = job->loaded_step, b_step = job->broadcast_step;
  /* Each column takes an integer register. Short of those, GCC would fetch the steps from vector
   * registers, through a port that the arithmetic needs. */
  const bool has_room_for_steps = columns <= 6;
  const volatile struct tile_job *in_memory = job;
  VECTOR sum[TILE_VECTORS][TILE_COLUMNS];

  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = (VECTOR){0};
  }
  if (!job->overwrite) {
    UNROLL for (int j = 0; j < columns; j++) {
      UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = COLUMN_OF(job->c + j * job->c_step, v);
    }
  }

  struct tile_run run = {.end = job->products + job->count,
                         .later_field = job->prefetch.lookahead * SIZEOF(struct product) +
                                        job->prefetch.side * SIZEOF(uint32_t)};
  for (const struct product *p = job->products; p < run.end; p++) {
    if (p->k != run.k || p->k == 0) {
      if (p->k == 0) continue;
      start_run(&run, job, p->k, stride);
    }
    IN_MEMORY(&run);
    const char *a = job->loaded + element * p->offset[SIDE_A];
    const uint32_t later_offset = *(const uint32_t *)((const char *)p + run.later_field);
    uintptr_t b[TILE_COLUMNS], later = run.later_end + (uintptr_t)element * later_offset;
    UNROLL for (int j = 0; j < columns; j++) {
      b[j] = j ? b[j - 1] + run.apart : run.b_end + (uintptr_t)element * p->offset[SIDE_B];
      OPAQUE(b[j]);
    }
    OPAQUE(later);
    /* One index, which rises to 0, serves all of B's columns and the prefetch, and ends the loop.
     */
    int64_t at = run.start;
    do {
      OPAQUE(at);
      prefetch(later, stride * at);
      NAME(add_rank_one)(sum, a, last, b, at, parts, vectors, columns);
      a += has_room_for_steps ? a_step : in_memory->loaded_step;
    } while ((at += has_room_for_steps ? b_step : in_memory->broadcast_step) != 0);
  }

  char *c = job->c;
  const int64_t c_step = job->c_step;
  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int v = 0; v < vectors; v++) COLUMN_OF(c + j * c_step, v) = sum[v][j];
  }
}

#if VECTOR_BYTES == WIDEST_VECTOR
static void JOIN(dot, REAL)(const struct tile_job *job) {
  REAL sum = job->overwrite ? 0 : *(REAL *)job->c;
  for (const struct product *p = job->products, *end = p + job->count; p < end; p++) {
    const REAL *a = (const REAL *)job->loaded + p->offset[SIDE_A];
    const REAL *b = (const REAL *)job->broadcast + p->offset[SIDE_B];
    uint32_t k = p->k;
    REAL term = 0;
    if (k >= 2 * LANES) {
      VECTOR terms = {0};
      for (; k >= LANES; k -= LANES, a += LANES, b += LANES)
        terms += *(const VECTOR *)a * *(const VECTOR *)b;
      for (int lane = 0; lane < LANES; lane++) term += terms[lane];
    }
    for (; k > 0; k--) term += *a++ * *b++;
    sum += term;
  }
  *(REAL *)job->c = sum;
}
#endif
