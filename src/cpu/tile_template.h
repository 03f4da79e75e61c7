/* The tile kernels of tile.h, for width_template.h to include. */
static ALWAYS_INLINE void NAME(tile)(const struct tile_job *job, const int parts, const int vectors,
                                     const int columns) {
  const int64_t element = parts * (int64_t)sizeof(REAL);
  const int64_t last = vectors == 1 ? 0 : job->last_vector;
  const int64_t a_step = job->loaded_step, b_step = job->broadcast_step;
  VECTOR sum[TILE_VECTORS][TILE_COLUMNS];

  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = (VECTOR){0};
  }
  if (!job->overwrite) {
    UNROLL for (int j = 0; j < columns; j++) {
      UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = COLUMN_OF(job->c + j * job->c_step, v);
    }
  }

  if (job->c_ahead) {
    UNROLL for (int j = 0; j < columns; j++) {
      UNROLL for (int line = 0; line < vectors * VECTOR_BYTES; line += 64) {
        prefetch(job->c + j * job->c_step, job->c_ahead + line);
      }
    }
  }

  const int a_side = job->loaded_side, b_side = 1 - a_side;
  for (const struct product *p = job->products, *end = p + job->count; p < end; p++) {
    const char *a = job->loaded + element * p->offset[a_side];
    const char *b = job->broadcast + element * p->offset[b_side];
    const struct product *later = p + job->lookahead;
    const int64_t a_ahead = element * ((int64_t)later->offset[a_side] - p->offset[a_side]);
    const int64_t b_ahead = element * ((int64_t)later->offset[b_side] - p->offset[b_side]);
    for (uint32_t k = p->k; k > 0; k--, a += a_step, b += b_step) {
      UNROLL for (int line = 0; line < vectors * VECTOR_BYTES; line += 64)
          prefetch(a, a_ahead + line);
      prefetch(b, b_ahead);
      VECTOR column[TILE_VECTORS];
      UNROLL for (int v = 0; v < vectors; v++) column[v] = COLUMN_OF(a, v);
      /* A complex product is a Re(b) + (i a) Im(b). */
      UNROLL for (int part = 0; part < parts; part++) {
        UNROLL for (int v = 0; v < part * vectors; v++) {
          column[v] = NAME(times_i)(column[v]);
        }
        UNROLL for (int j = 0; j < columns; j++) {
          const REAL factor = ((const REAL *)b)[j * parts + part];
          UNROLL for (int v = 0; v < vectors; v++) sum[v][j] += column[v] * factor;
        }
      }
    }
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
