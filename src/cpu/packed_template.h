/* The packed kernel of tile.h, for tile_set.c to include. It uses only the widest vectors. */

enum { PACKED_LANES = WIDEST_VECTOR / LANE_BYTES, UNROLLED_STEPS = 8 };

typedef double lanes __attribute__((vector_size(WIDEST_VECTOR), aligned(LANE_BYTES), may_alias));
typedef int64_t lane_bits
    __attribute__((vector_size(WIDEST_VECTOR), aligned(LANE_BYTES), may_alias));
typedef uint64_t unsigned_lane_bits __attribute__((vector_size(WIDEST_VECTOR)));
typedef float float_pairs __attribute__((vector_size(WIDEST_VECTOR)));
typedef uint32_t narrow_bits __attribute__((vector_size(WIDEST_VECTOR / 2)));
typedef float narrow_floats __attribute__((vector_size(WIDEST_VECTOR / 2)));
typedef int64_t one_lane __attribute__((may_alias));

/* width_template.h says why the instruction is spelled out. */
static ALWAYS_INLINE lanes add_lane_product(lanes sum, lanes x, lanes y, const int precision) {
#if defined(__FMA__) && (REGISTERS == 16 || defined(__AVX512VL__))
  if (precision == IN_SINGLE)
    __asm__ volatile(FMA_float " %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
  else
    __asm__ volatile(FMA_double " %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
  return sum;
#elif defined(__aarch64__) && WIDEST_VECTOR == 16
  if (precision == IN_SINGLE) /* no form of it takes a pair of floats from one lane */
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(x), "w"(y));
  else
    __asm__ volatile(FMLA_double : "+w"(sum) : "w"(x), "w"(y[0]));
  return sum;
#else
  if (precision == IN_DOUBLE) return sum + x * y;
  const float_pairs pairs = (float_pairs)sum + (float_pairs)x * (float_pairs)y;
  return (lanes)pairs;
#endif
}

/* The lane is copied as an integer, since two floats may look like a signalling NaN. */
static ALWAYS_INLINE lanes spread_lane(const char *lane) {
  return (lanes)((lane_bits){0} + *(const one_lane *)lane);
}

/* The sum of each lane's two floats. GCC would take twice the instructions for wide vectors. */
static ALWAYS_INLINE lanes widen(lanes pairs) {
  const float_pairs sums = (float_pairs)pairs + (float_pairs)((unsigned_lane_bits)pairs >> 32);
#if defined(__AVX512F__) && WIDEST_VECTOR == 64
  return _mm512_cvtps_pd((__m256)_mm512_cvtepi64_epi32((__m512i)sums));
#elif defined(__AVX2__) && WIDEST_VECTOR == 32
  const __m256 gathered = _mm256_permutevar8x32_ps(sums, _mm256_setr_epi32(0, 2, 4, 6, 0, 2, 4, 6));
  return _mm256_cvtps_pd(_mm256_castps256_ps128(gathered));
#else
  const narrow_bits low = __builtin_convertvector((unsigned_lane_bits)sums, narrow_bits);
  return __builtin_convertvector((narrow_floats)low, lanes);
#endif
}

/* These two touch only the first `count` lanes in memory. */
static ALWAYS_INLINE lanes load_first(const char *from, int64_t count) {
#if defined(__AVX512F__) && WIDEST_VECTOR == 64
  return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), from);
#elif defined(__AVX2__) && WIDEST_VECTOR == 32
  return _mm256_maskload_pd((const double *)from, (__m256i)((lane_bits){0, 1, 2, 3} < count));
#else
  lanes loaded = {0};
  for (int i = 0; i < PACKED_LANES; i++) loaded[i] = i < count ? ((const double *)from)[i] : 0;
  return loaded;
#endif
}

static ALWAYS_INLINE void store_first(char *to, lanes values, int64_t count) {
#if defined(__AVX512F__) && WIDEST_VECTOR == 64
  _mm512_mask_storeu_pd(to, (__mmask8)((1U << count) - 1), values);
#else
  if (count == PACKED_LANES) {
    *(lanes *)to = values;
    return;
  }
  for (int i = 0; i < PACKED_LANES - 1; i++)
    if (i < count) ((double *)to)[i] = values[i];
#endif
}

/* All loads come first, as one would have to wait for an earlier store that it overlaps. */
static ALWAYS_INLINE void add_sums_to_c(const struct packed_job *job,
                                        lanes sum[TILE_VECTORS][PACKED_COLUMNS],
                                        const int precision, const int vectors, const int columns) {
  const int64_t c_step = job->c_step, last_lanes = job->last_lanes;
  if (precision == IN_SINGLE) {
    UNROLL for (int j = 0; j < columns; j++) {
      UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = widen(sum[v][j]) * job->unit;
    }
  }
  if (!job->overwrite) {
    const char *c = job->c;
    UNROLL for (int j = 0; j < columns; j++, c += c_step) {
      UNROLL for (int v = 0; v < vectors - 1; v++) sum[v][j] += ((const lanes *)c)[v];
      sum[vectors - 1][j] += load_first(c + (vectors - 1) * SIZEOF(lanes), last_lanes);
    }
  }
  char *c = job->c;
  OPAQUE(c);
  UNROLL for (int j = 0; j < columns; j++, c += c_step) {
    UNROLL for (int v = 0; v < vectors - 1; v++)((lanes *)c)[v] = sum[v][j];
    store_first(c + (vectors - 1) * SIZEOF(lanes), sum[vectors - 1][j], last_lanes);
  }
}

static ALWAYS_INLINE void add_step(lanes sum[TILE_VECTORS][PACKED_COLUMNS], const lanes *a,
                                   const char *b, const int precision, const int vectors,
                                   const int columns) {
  lanes column[TILE_VECTORS];
  UNROLL for (int v = 0; v < vectors; v++) column[v] = a[v];
  UNROLL for (int j = 0; j < columns; j++) {
    const lanes factor = spread_lane(b + j * (int64_t)LANE_BYTES);
    UNROLL for (int v = 0; v < vectors; v++) {
      sum[v][j] = add_lane_product(sum[v][j], column[v], factor, precision);
    }
  }
}

/* A tile that is a whole small block has constant strides, and its first steps are unrolled. A loop
 * would add half as many instructions again. */
static ALWAYS_INLINE void add_packed_product(lanes sum[TILE_VECTORS][PACKED_COLUMNS],
                                             const struct packed_job *job, const struct product *p,
                                             const bool is_whole, const int precision,
                                             const int vectors, const int columns) {
  const int64_t b_step = is_whole ? (int64_t)columns * LANE_BYTES : job->b_step;
  const int unrolled = !is_whole ? 0 : precision == IN_SINGLE ? UNROLLED_STEPS / 2 : UNROLLED_STEPS;
  const uint32_t steps = p->k;
  const lanes *a = (const lanes *)(job->a + LANE_BYTES * (int64_t)p->offset[SIDE_A] +
                                   (is_whole ? 0 : steps * job->above));
  const char *b = job->b + LANE_BYTES * (int64_t)p->offset[SIDE_B];
  uintptr_t later = moved(job->b, LANE_BYTES * (int64_t)p[job->lookahead].offset[SIDE_B]);
  OPAQUE(a);
  OPAQUE(b);
  OPAQUE(later);
  /* So few small blocks are under way that they fit L1. */
  if (is_whole) __builtin_prefetch(address(later, 0));
  UNROLL for (int step = 0; step < UNROLLED_STEPS; step++) {
    if (step >= unrolled) break;
    if (steps == (uint32_t)step) return;
    __builtin_prefetch(address(later, (step + 1) * b_step - 1));
    add_step(sum, a + (int64_t)step * vectors, b + step * b_step, precision, vectors, columns);
  }
  const int64_t ahead = (int64_t)(later - (uintptr_t)b);
  const char *end = b + steps * b_step;
  for (a += (int64_t)unrolled * vectors, b += unrolled * b_step; b != end;
       a += vectors, b += b_step) {
    OPAQUE(b);
    prefetch((uintptr_t)b, ahead + (int64_t)columns * LANE_BYTES - 1);
    if (columns * LANE_BYTES > CACHE_LINE) prefetch((uintptr_t)b, ahead);
    add_step(sum, a, b, precision, vectors, columns);
  }
}

static ALWAYS_INLINE const struct product *packed_tile(const struct packed_job *job,
                                                       const int precision, const int vectors,
                                                       const int columns) {
  lanes sum[TILE_VECTORS][PACKED_COLUMNS];
  UNROLL for (int j = 0; j < columns; j++) {
    UNROLL for (int v = 0; v < vectors; v++) sum[v][j] = (lanes){0};
  }
  const struct product *p = job->products, *end = job->end;
  int64_t steps_left = job->most_steps - p->k;
  if (vectors * PACKED_LANES <= UNROLLED_STEPS && columns <= UNROLLED_STEPS &&
      job->b_step == (int64_t)columns * LANE_BYTES && job->above == 0) {
    do add_packed_product(sum, job, p, true, precision, vectors, columns);
    while (++p < end && (steps_left -= p->k) >= 0);
  } else {
    do add_packed_product(sum, job, p, false, precision, vectors, columns);
    while (++p < end && (steps_left -= p->k) >= 0);
  }
  add_sums_to_c(job, sum, precision, vectors, columns);
  return p;
}
