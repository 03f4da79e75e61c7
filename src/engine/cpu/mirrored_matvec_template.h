/* The loops behind mirrored_matvec.c, over one real type. Define REAL and NAME(x) before including.
 */

/* The columns share their loads and stores of the vectors. */
static ALWAYS_INLINE void NAME(multiply_columns)(const struct block_and_vectors *work,
                                                 int64_t first, const int columns) {
  enum { LANES = 16 / sizeof(REAL), MOST_COLUMNS = 2 };
  typedef REAL vector __attribute__((vector_size(16), aligned(sizeof(REAL)), may_alias));
  const int64_t rows = work->rows;
  const REAL *a = (const REAL *)work->values + first * rows, *x = work->x[ROWS];
  REAL *y = work->y[ROWS], factors[MOST_COLUMNS];
  vector dots[MOST_COLUMNS] = {{0}};
  for (int j = 0; j < columns; j++) factors[j] = ((const REAL *)work->x[COLS])[first + j];
  int64_t i = 0;
  for (; i + LANES <= rows; i += LANES) {
    vector sum = *(const vector *)(a + i) * factors[0];
    for (int j = 1; j < columns; j++) sum += *(const vector *)(a + j * rows + i) * factors[j];
    for (int j = 0; work->form && j < columns; j++)
      dots[j] += *(const vector *)(a + j * rows + i) * *(const vector *)(x + i);
    *(vector *)(y + i) += sum;
  }
  for (int j = 0; j < columns; j++) {
    REAL dot = dots[j][0];
    for (int lane = 1; lane < LANES; lane++) dot += dots[j][lane];
    for (int64_t rest = i; rest < rows; rest++) {
      y[rest] += a[j * rows + rest] * factors[j];
      if (work->form) dot += a[j * rows + rest] * x[rest];
    }
    ((REAL *)work->y[COLS])[first + j] += work->form & FORM_NEGATE ? -dot : dot;
  }
}

static void NAME(multiply_real)(const struct block_and_vectors *block) {
  const struct block_and_vectors work = *block; /* which no store to a vector can change */
  int64_t j = 0;
  for (; j + 2 <= work.cols; j += 2) NAME(multiply_columns)(&work, j, 2);
  if (j < work.cols) NAME(multiply_columns)(&work, j, 1);
}

static void NAME(multiply_complex)(const struct block_and_vectors *work) {
  const REAL *a = work->values, *x = work->x[ROWS], *factor = work->x[COLS];
  REAL *y = work->y[ROWS], *image = work->y[COLS];
  const REAL sign = work->form & FORM_NEGATE ? -1 : 1, turn = work->form & FORM_CONJUGATE ? -1 : 1;
  for (int64_t j = 0; j < work->cols; j++, factor += 2, image += 2) {
    REAL re = 0, im = 0;
    for (int64_t i = 0; i < 2 * work->rows; i += 2, a += 2) {
      y[i] += a[0] * factor[0] - a[1] * factor[1];
      y[i + 1] += a[0] * factor[1] + a[1] * factor[0];
      if (!work->form) continue;
      re += a[0] * x[i] - turn * a[1] * x[i + 1];
      im += a[0] * x[i + 1] + turn * a[1] * x[i];
    }
    image[0] += sign * re;
    image[1] += sign * im;
  }
}

#undef REAL
#undef NAME
