#include "matrix/halves.h"

#include "matrix/halo.h"

#include <float.h>
#include <math.h>

/* Where a half's reals lie, and the sign of each part. */
struct reader {
  const void *reals;
  int64_t row_step, col_step;
  double sign[2];
};

static ALWAYS_INLINE struct reader open_half(struct half half, int64_t parts, bool is_double) {
  static const double zeros[2];
  static const float float_zeros[2];
  if (!half.values)
    return (struct reader){is_double ? (const void *)zeros : float_zeros, 0, 0, {1, 1}};
  const bool is_turned = half.form & FORM_TRANSPOSE;
  const salvo_scalar sign = scalar_in_form((salvo_scalar){1, 1}, half.form);
  return (struct reader){half.values,
                         parts * (is_turned ? half.leading_dimension : 1),
                         parts * (is_turned ? 1 : half.leading_dimension),
                         {sign.re, sign.im}};
}

static ALWAYS_INLINE int64_t index_of(const struct reader *reader, int64_t i, int64_t j, int part) {
  return i * reader->row_step + j * reader->col_step + part;
}

/* ---- One block, by its bits. Most data are exactly symmetric, or are one triangle. ---- */

/* With the sign in the highest bit. */
static ALWAYS_INLINE uint64_t bits_at(const void *reals, int64_t index, bool is_double) {
  uint64_t wide = 0;
  uint32_t narrow = 0;
  if (is_double)
    memcpy(&wide, (const double *)reals + index, sizeof wide);
  else
    memcpy(&narrow, (const float *)reals + index, sizeof narrow);
  return is_double ? wide : (uint64_t)narrow << 32;
}

/* A zero keeps its sign. */
static ALWAYS_INLINE uint64_t negated(uint64_t bits) {
  return bits << 1 ? bits ^ UINT64_C(1) << 63 : bits;
}

/* The union of the bits: that differ, and that each half has off the matrix's diagonal. */
struct survey {
  uint64_t differing, own, image;
};

static ALWAYS_INLINE void survey_column(const struct reader *own, const struct reader *image,
                                        salvo_range rows, int64_t j, int parts, bool is_double,
                                        struct survey *survey) {
  for (int part = 0; part < parts; part++) {
    const bool flips = own->sign[part] != image->sign[part];
    for (int64_t i = rows.begin; i < rows.end; i++) {
      const uint64_t x = bits_at(own->reals, index_of(own, i, j, part), is_double),
                     y = bits_at(image->reals, index_of(image, i, j, part), is_double);
      survey->differing |= !flips ? x ^ y : (x | y) << 1 ? x ^ y ^ UINT64_C(1) << 63 : 0;
      survey->own |= x;
      survey->image |= y;
    }
  }
}

static ALWAYS_INLINE struct survey survey_as(const struct halves *halves, int64_t rows,
                                             int64_t cols, int parts, bool is_double) {
  const struct reader own = open_half(halves->own, parts, is_double),
                      image = open_half(halves->image, parts, is_double);
  const bool is_diagonal = halves->row == halves->col,
             is_plain = halves->image.form == FORM_TRANSPOSE;
  struct survey survey = {0}, diagonal = {0};
  for (int64_t j = 0; j < cols && !(survey.differing && survey.own && survey.image); j++) {
    survey_column(&own, &image, (salvo_range){0, is_diagonal ? j : rows}, j, parts, is_double,
                  &survey);
    if (is_diagonal && !is_plain)
      survey_column(&own, &image, (salvo_range){j, j + 1}, j, parts, is_double, &diagonal);
  }
  survey.differing |= diagonal.differing;
  return survey;
}

static struct survey survey_halves(const salvo_matrix *matrix, const struct halves *halves) {
  const int32_t *size = matrix->distribution->axis[ROWS].size;
  const int64_t rows = size[halves->row], cols = size[halves->col];
  const salvo_type type = matrix->type;
  return type == SALVO_DOUBLE           ? survey_as(halves, rows, cols, 1, true)
         : type == SALVO_FLOAT          ? survey_as(halves, rows, cols, 1, false)
         : type == SALVO_COMPLEX_DOUBLE ? survey_as(halves, rows, cols, 2, true)
                                        : survey_as(halves, rows, cols, 2, false);
}

bool halves_are_equal(const salvo_matrix *matrix, const struct halves *halves) {
  return !survey_halves(matrix, halves).differing;
}

static ALWAYS_INLINE void copy_as(struct half half, int64_t rows, int64_t cols, char *to, int parts,
                                  bool is_double) {
  const struct reader from = open_half(half, parts, is_double);
  const size_t bytes = is_double ? sizeof(double) : sizeof(float);
  for (int64_t j = 0; j < cols; j++)
    for (int64_t i = 0; i < rows; i++)
      for (int part = 0; part < parts; part++, to += bytes) {
        const uint64_t bits = bits_at(from.reals, index_of(&from, i, j, part), is_double),
                       wide = from.sign[part] < 0 ? negated(bits) : bits;
        const uint32_t narrow = (uint32_t)(wide >> 32);
        memcpy(to, is_double ? (const void *)&wide : &narrow, bytes);
      }
}

static void copy_half(const salvo_matrix *matrix, const struct halves *halves, struct half half,
                      char *to) {
  const int32_t *size = matrix->distribution->axis[ROWS].size;
  const int64_t rows = size[halves->row], cols = size[halves->col];
  const salvo_type type = matrix->type;
  const int64_t element = type_bytes(type);
  if (half.values && !half.form)
    for (int64_t j = 0; j < cols; j++)
      copy_bytes(to + j * rows * element,
                 (const char *)half.values + j * half.leading_dimension * element, rows * element);
  else if (type == SALVO_DOUBLE)
    copy_as(half, rows, cols, to, 1, true);
  else if (type == SALVO_FLOAT)
    copy_as(half, rows, cols, to, 1, false);
  else if (type == SALVO_COMPLEX_DOUBLE)
    copy_as(half, rows, cols, to, 2, true);
  else
    copy_as(half, rows, cols, to, 2, false);
}

/* ---- One block, by its values ---- */

/* A signalling NaN, which marks unset memory and would trap, becomes a quiet one. */
static ALWAYS_INLINE double real_at(const void *reals, int64_t index, bool is_double) {
  if (is_double) {
    union {
      double real;
      uint64_t bits;
    } x = {((const double *)reals)[index]};
    if (x.bits << 1 > UINT64_C(0x7ff) << 53) x.bits |= UINT64_C(1) << 51;
    return x.real;
  }
  union {
    float real;
    uint32_t bits;
  } x = {((const float *)reals)[index]};
  if (x.bits << 1 > UINT32_C(0xff) << 24) x.bits |= UINT32_C(1) << 22;
  return (double)x.real;
}

static ALWAYS_INLINE double larger(double x, double y) {
  return x > y ? x : y;
}

/* Of unequal reals. It is never a NaN, and raises neither an overflow nor an invalid operation. */
static ALWAYS_INLINE double distance(double x, double y) {
  if (!isfinite(x) || !isfinite(y)) return isnan(x) && isnan(y) ? 0 : INFINITY;
  const double half = fabs(0.5 * x - 0.5 * y);
  return half < DBL_MAX / 2 ? 2 * half : DBL_MAX;
}

/* Leaves the result in x, and returns where the element was found, with x as the upper one. */
static ALWAYS_INLINE unsigned join_element(double *x, const double *y, int parts,
                                           struct comparison *comparison) {
  const bool has_x = x[0] != 0 || x[parts - 1] != 0, has_y = y[0] != 0 || y[parts - 1] != 0;
  for (int part = 0; part < parts; part++) {
    if (x[part] == y[part]) continue;
    const double difference = distance(x[part], y[part]);
    if (has_x && has_y) {
      comparison->paired = larger(comparison->paired, difference);
      if (difference < INFINITY) x[part] = 0.5 * x[part] + 0.5 * y[part];
    } else {
      comparison->lone = larger(comparison->lone, difference);
      if (has_y) x[part] = y[part];
    }
  }
  return has_x && has_y ? FOUND_PAIR : has_x ? FOUND_UPPER : has_y ? FOUND_LOWER : 0;
}

static ALWAYS_INLINE void set_real(void *reals, int64_t index, double real, bool is_double) {
  if (is_double)
    ((double *)reals)[index] = real;
  else
    ((float *)reals)[index] = (float)real;
}

/* Whether the element is not zero, and small enough for any sum. Testing the bits is quick, and no
 * NaN makes it trap. */
static ALWAYS_INLINE bool is_ordinary(const struct reader *reader, int64_t i, int64_t j, int parts,
                                      bool is_double) {
  /* 2^1022 or infinity, without the sign. Floats are summed as doubles. */
  const uint64_t huge = is_double ? UINT64_C(0x7fd) << 53 : UINT64_C(0xff) << 56;
  const uint64_t re = bits_at(reader->reals, index_of(reader, i, j, 0), is_double) << 1,
                 im = bits_at(reader->reals, index_of(reader, i, j, parts - 1), is_double) << 1;
  return (re > im ? re : im) - 1 < huge - 1;
}

static ALWAYS_INLINE double ordinary_at(const struct reader *reader, int64_t i, int64_t j, int part,
                                        bool is_double) {
  const int64_t index = index_of(reader, i, j, part);
  return reader->sign[part] * (is_double ? ((const double *)reader->reals)[index]
                                         : (double)((const float *)reader->reals)[index]);
}

/* Joins element (i, j) into x, and returns where it was found. */
static ALWAYS_INLINE unsigned join_at(const struct reader *own, const struct reader *image,
                                      int64_t i, int64_t j, int parts, bool is_double, double *x,
                                      struct comparison *comparison) {
  double y[2];
  if (__builtin_expect(is_ordinary(own, i, j, parts, is_double) &&
                           is_ordinary(image, i, j, parts, is_double),
                       true)) {
    for (int part = 0; part < parts; part++) {
      x[part] = ordinary_at(own, i, j, part, is_double);
      y[part] = ordinary_at(image, i, j, part, is_double);
      comparison->paired = larger(comparison->paired, fabs(x[part] - y[part]));
      x[part] = 0.5 * (x[part] + y[part]);
    }
    return FOUND_PAIR;
  }
  for (int part = 0; part < parts; part++) {
    x[part] = own->sign[part] * real_at(own->reals, index_of(own, i, j, part), is_double);
    y[part] = image->sign[part] * real_at(image->reals, index_of(image, i, j, part), is_double);
  }
  struct comparison pair = {0};
  const unsigned found = join_element(x, y, parts, &pair);
  comparison->paired = larger(comparison->paired, pair.paired);
  comparison->lone = larger(comparison->lone, pair.lone);
  const struct reader zero = found == FOUND_UPPER ? *image : *own;
  if (bits_at(zero.reals, index_of(&zero, i, j, 0), is_double) >> 63)
    comparison->marked = larger(comparison->marked, pair.lone);
  return found;
}

static ALWAYS_INLINE struct comparison join_as(const struct halves *halves, int64_t rows,
                                               int64_t cols, void *joined, int parts,
                                               bool is_double) {
  const struct reader own = open_half(halves->own, parts, is_double),
                      image = open_half(halves->image, parts, is_double);
  /* A diagonal block has each pair twice, so its upper triangle is joined and then mirrored. */
  const bool is_diagonal = halves->row == halves->col;
  struct comparison comparison = {0};
  for (int64_t j = 0; j < cols; j++)
    for (int64_t i = 0; i < (is_diagonal ? j + 1 : rows); i++) {
      double x[2];
      const unsigned found = join_at(&own, &image, i, j, parts, is_double, x, &comparison);
      if (!is_diagonal || i < j) comparison.found |= found;
      for (int part = 0; joined && part < parts; part++) {
        if (is_diagonal)
          set_real(joined, (j + i * rows) * parts + part,
                   image.sign[part] < 0 ? 0 - x[part] : x[part], is_double);
        set_real(joined, (i + j * rows) * parts + part, x[part], is_double);
      }
    }
  return comparison;
}

/* Turns what was found with `own` as the upper half into where it is in the matrix. */
static unsigned locate(const struct halves *halves, unsigned found) {
  const unsigned sides = found & (FOUND_UPPER | FOUND_LOWER);
  return halves->row > halves->col && (sides == FOUND_UPPER || sides == FOUND_LOWER)
             ? found ^ (FOUND_UPPER | FOUND_LOWER)
             : found;
}

static struct comparison join(const salvo_matrix *matrix, const struct halves *halves,
                              struct survey survey, void *joined) {
  if (!survey.differing) {
    if (joined) copy_half(matrix, halves, halves->own, joined);
    return (struct comparison){.found = survey.own << 1 ? FOUND_PAIR : 0};
  }
  const int32_t *size = matrix->distribution->axis[ROWS].size;
  const int64_t rows = size[halves->row], cols = size[halves->col];
  const salvo_type type = matrix->type;
  struct comparison comparison =
      type == SALVO_DOUBLE           ? join_as(halves, rows, cols, joined, 1, true)
      : type == SALVO_FLOAT          ? join_as(halves, rows, cols, joined, 1, false)
      : type == SALVO_COMPLEX_DOUBLE ? join_as(halves, rows, cols, joined, 2, true)
                                     : join_as(halves, rows, cols, joined, 2, false);
  comparison.found = locate(halves, comparison.found);
  return comparison;
}

struct comparison halves_join(const salvo_matrix *matrix, const struct halves *halves,
                              void *joined) {
  return join(matrix, halves, survey_halves(matrix, halves), joined);
}

struct comparison halves_join_triangle(const salvo_matrix *matrix, const struct halves *halves,
                                       void *joined) {
  const struct survey survey = survey_halves(matrix, halves);
  if (halves->row == halves->col || (survey.own && survey.image))
    return join(matrix, halves, survey, joined);
  copy_half(matrix, halves, survey.image ? halves->image : halves->own, joined);
  const unsigned found = survey.own << 1 ? FOUND_UPPER : survey.image << 1 ? FOUND_LOWER : 0;
  return (struct comparison){.found = locate(halves, found)};
}

/* Of the reals that are finite. */
static double largest_real(salvo_type type, const void *values, int64_t elements) {
  double largest = 0;
  for (int64_t i = 0; i < elements * type_parts(type); i++) {
    const double real = real_at(values, i, type_is_double(type));
    if (isfinite(real)) largest = larger(largest, fabs(real));
  }
  return largest;
}

/* Below the smallest normal number, rounding no longer shrinks with the values. */
static bool is_rounding(salvo_type type, double difference, double scale) {
  return type_is_double(type) ? difference <= 1e-12 * larger(scale, DBL_MIN)
                              : difference <= 1e-5 * larger(scale, FLT_MIN);
}

double halves_doubt(salvo_type type, double difference, const void *values, int64_t elements) {
  if (difference == 0) return 0;
  /* Mostly the first element is large enough. */
  for (int64_t i = 0; i < elements * type_parts(type); i++) {
    const double real = real_at(values, i, type_is_double(type));
    if (is_rounding(type, difference, isfinite(real) ? fabs(real) : 0)) return 0;
  }
  return difference;
}

double halves_compare(const salvo_matrix *matrix, const struct halves *halves) {
  const int32_t *size = matrix->distribution->axis[ROWS].size;
  const struct comparison comparison = halves_join(matrix, halves, NULL);
  return halves_doubt(matrix->type, larger(comparison.paired, comparison.lone), halves->own.values,
                      (int64_t)size[halves->row] * size[halves->col]);
}

/* ---- The whole matrix ---- */

/* The largest real in each block row that this rank's blocks or their images lie in. */
struct row_scales {
  struct line_set rows;
  double *largest;
};

static double *scale_of(const struct row_scales *scales, int32_t row) {
  return &scales->largest[line_set_find(&scales->rows, row)];
}

/* Raises each entry to the largest real that this rank has there, in either half. */
static void measure_rows(const salvo_matrix *matrix, const struct storage *storage,
                         const struct row_scales *scales) {
  const struct axis *axis = matrix->distribution->axis;
  for (int64_t row = 0; row < storage->rows; row++)
    for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      const int32_t i = axis[ROWS].global[row], j = axis[COLS].global[storage->col[blocks.begin]];
      const double real = largest_real(
          matrix->type, storage_values(storage, blocks.begin, type_bytes(matrix->type)),
          storage_block_elements(storage, blocks.begin));
      double *of_row = scale_of(scales, i), *of_col = scale_of(scales, j);
      *of_row = larger(*of_row, real);
      *of_col = larger(*of_col, real);
    }
}

static salvo_status refuse(const salvo_matrix *matrix, int64_t upper_row, int64_t upper_col,
                           double difference) {
  if (upper_row == upper_col)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "matrix \"%s\" is %s, but its diagonal block (%" PRId64 ", %" PRId64
                ") is not: an element is off by %.3g",
                matrix->name, symmetry_name(matrix->symmetry), upper_row, upper_col, difference);
  return FAIL(SALVO_ERROR_ARGUMENT,
              "matrix \"%s\" is %s, but its block (%" PRId64 ", %" PRId64
              ") contradicts block (%" PRId64 ", %" PRId64 "): an element is off by %.3g",
              matrix->name, symmetry_name(matrix->symmetry), upper_row, upper_col, upper_col,
              upper_row, difference);
}

static salvo_status judge_blocks(const salvo_matrix *matrix, const struct storage *storage,
                                 const double *doubts, const struct row_scales *scales) {
  const struct axis *axis = matrix->distribution->axis;
  for (int64_t row = 0; doubts && row < storage->rows; row++)
    for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      const int32_t i = axis[ROWS].global[row], j = axis[COLS].global[storage->col[blocks.begin]];
      const double doubt = doubts[blocks.begin];
      if (doubt > 0 && !is_rounding(matrix->type, doubt,
                                    sqrt(*scale_of(scales, i)) * sqrt(*scale_of(scales, j))))
        return refuse(matrix, min64(i, j), max64(i, j), doubt);
    }
  return SALVO_SUCCESS;
}

static salvo_status find_scales(const salvo_matrix *matrix, struct storage *storage,
                                struct scope *scope, struct row_scales *scales) {
  const struct footprint footprint = {matrix->distribution, storage, .touched = TOUCHED_BOTH};
  struct homes homes;
  struct halo halo;
  salvo_status status = storage_bring(storage, NULL);
  if (status == SALVO_SUCCESS) status = footprint_find(footprint, scope, &scales->rows);
  TRY(homes_create(matrix->distribution, NULL, status, scope, &homes));
  scales->largest = SCOPE_ZEROED(scope, double, scales->rows.count);
  double *at_home = SCOPE_NEW(scope, double, homes.share.count);
  TRY(halo_create(&homes, &scales->rows, SALVO_DOUBLE, scope->status, scope, &halo));
  measure_rows(matrix, storage, scales);
  status = halo_reduce(&halo, REDUCE_MAX, scales->largest, at_home, homes.share.count);
  return comm_agree(halo.comm,
                    keeping_failure(halo_fetch(&halo, at_home, scales->largest), status));
}

salvo_status halves_judge(const salvo_matrix *matrix, struct storage *storage,
                          const double *doubts) {
  struct scope scope = scope_open(&matrix->context->host, LABEL_WORK);
  struct row_scales scales = {0};
  team_guard_begin(&matrix->context->team_guard, &matrix->context->settings);
  salvo_status status = find_scales(matrix, storage, &scope, &scales);
  team_guard_end(&matrix->context->team_guard);
  if (status == SALVO_SUCCESS)
    status = comm_agree(&matrix->context->comm, judge_blocks(matrix, storage, doubts, &scales));
  scope_close(&scope);
  return status;
}
