/* The kernel of tile.h, written once for every type and vector width. tile_set.c includes this file
 * with REAL, VECTOR_BYTES and LANES defined. Inlining with constant arguments makes each shape. */

#define NAME(x) JOIN(JOIN(x, REAL), VECTOR_BYTES)
#define VECTOR NAME(vector)

typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));
typedef JOIN(integer_like, REAL) NAME(lane_numbers) __attribute__((vector_size(VECTOR_BYTES)));

/* Vector v of the tile's column that starts at `base`. */
#define COLUMN_OF(base, v) (*(VECTOR *)((base) + ((v) == vectors - 1 ? last : (v)*VECTOR_BYTES)))

static ALWAYS_INLINE void NAME(tile)(const struct tile_job *job, const int parts, const int vectors,
                                     const int columns) {
  const int64_t element = parts * (int64_t)sizeof(REAL);
  const int64_t last = vectors == 1 ? 0 : job->last_vector;
  const int64_t a_step = job->loaded_step, b_step = job->broadcast_step;
  VECTOR sum[TILE_VECTORS][TILE_COLUMNS];
  const VECTOR signs = {ALTERNATING_SIGNS(LANES)};

  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = (VECTOR){0};
  }
  if (!job->overwrite) {
    UNROLL for (int j = 0; j < columns; j++) {
      UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = COLUMN_OF(job->c + j * job->c_step, v);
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
          column[v] = signs * SWAP_PAIRS(column[v], LANES);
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
#define EACH_SHAPE WIDEST_SHAPES
#else
#define EACH_SHAPE NARROWER_SHAPES
#endif
EACH_SHAPE(DEFINE_KERNEL, 1)
EACH_SHAPE(DEFINE_KERNEL, 2)
static const struct tile_shapes NAME(real) = {{EACH_SHAPE(LIST_KERNEL, 1)}};
static const struct tile_shapes NAME(complex) = {{EACH_SHAPE(LIST_KERNEL, 2)}};
#undef EACH_SHAPE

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

#undef COLUMN_OF
#undef VECTOR
#undef NAME
#undef VECTOR_BYTES
#undef LANES
