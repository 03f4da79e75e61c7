/* The tile kernels of tile.h, for width_template.h to include. */
static ALWAYS_INLINE void NAME(tile)(const struct tile_job *job, const int parts, const int vectors,
                                     const int columns) {
  const int64_t element = parts * (int64_t)sizeof(REAL), stride = PREFETCH_STRIDE(element);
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

  const int a_side = job->loaded_side, b_side = 1 - a_side;
  const int64_t adjacent = job->column_step ? 0 : -1;
  for (const struct product *p = job->products, *end = p + job->count; p < end; p++) {
    /* One index, which rises to 0, serves all of B's columns and the prefetch, and ends the loop.
     */
    const int64_t length = p->k * b_step, apart = (length & adjacent) + job->column_step;
    const char *a = job->loaded + element * p->offset[a_side];
    uintptr_t b[TILE_COLUMNS];
    b[0] = moved(job->broadcast, element * p->offset[b_side] + job->first_column * apart + length);
    UNROLL for (int j = 1; j < columns; j++) b[j] = b[j - 1] + (uintptr_t)apart;
    uintptr_t later =
        moved(job->prefetch.panel, element * p[job->prefetch.lookahead].offset[job->prefetch.side] +
                                       (job->prefetch.stretch + 1) * stride * length);
    UNROLL for (int j = 0; j < columns; j++) OPAQUE(b[j]);
    OPAQUE(later);
    for (int64_t at = -length; at != 0; at += b_step, a += a_step) {
      OPAQUE(at);
      prefetch(later, stride * at);
      if (vectors == TILE_VECTORS && REGISTERS == 16) {
        /* There is no room for the whole column of A, but there is for the row of B. */
        VECTOR factor[TILE_COLUMNS];
        UNROLL for (int j = 0; j < columns; j++) factor[j] = *REALS_AT(b[j], at) - (VECTOR){0};
        UNROLL for (int v = 0; v < vectors; v++) {
          VECTOR piece = COLUMN_OF(a, v);
          IN_REGISTER(piece);
          UNROLL for (int j = 0; j < columns; j++) sum[v][j] += piece * factor[j];
        }
        continue;
      }
      VECTOR column[TILE_VECTORS];
      UNROLL for (int v = 0; v < vectors; v++) {
        column[v] = COLUMN_OF(a, v);
        if (columns > 1) IN_REGISTER(column[v]);
      }
      /* A complex product is a Re(b) + (i a) Im(b). */
      UNROLL for (int part = 0; part < parts; part++) {
        UNROLL for (int v = 0; v < part * vectors; v++) column[v] = NAME(times_i)(column[v]);
        UNROLL for (int j = 0; j < columns; j++) {
          const REAL factor = REALS_AT(b[j], at)[part];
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
