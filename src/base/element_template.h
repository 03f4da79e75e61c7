/* The loops behind element.h, over one real type. Define REAL and NAME(x) before including. The
 * devices' kernels for axpys round in the same way. */

static ALWAYS_INLINE void NAME(apply)(REAL *to, REAL x, REAL y, int action, int parts) {
  if (action == AXPY_MULTIPLY && parts == 2 && y != 0) {
    const REAL re = x * to[0] - y * to[1];
    to[1] = x * to[1] + y * to[0];
    to[0] = re;
    return;
  }
  to[0] = action == AXPY_SET ? x : action == AXPY_ADD ? to[0] + x : x * to[0];
  if (parts == 2) to[1] = action == AXPY_SET ? y : action == AXPY_ADD ? to[1] + y : x * to[1];
}

static ALWAYS_INLINE void NAME(axpy_parts)(REAL *to, const REAL *from, int64_t rows, int64_t cols,
                                           int form, salvo_scalar scale, int action, int parts) {
  const bool transpose = form & FORM_TRANSPOSE;
  const int64_t row_step = parts * (transpose ? cols : 1);
  const int64_t col_step = parts * (transpose ? 1 : rows);
  const REAL re = (REAL)scale.re, im = (REAL)scale.im;
  const REAL sign = form & FORM_CONJUGATE ? -1 : 1;
  for (int64_t j = 0; j < cols; j++)
    for (int64_t i = 0; i < rows; i++, to += parts) {
      const REAL *source = from + i * row_step + j * col_step;
      const REAL x = source[0], y = sign * source[parts - 1];
      /* A real scale must not turn an infinite part into a NaN in the other. */
      if (parts == 1 || im == 0)
        NAME(apply)(to, re * x, re * y, action, parts);
      else
        NAME(apply)(to, re * x - im * y, re * y + im * x, action, parts);
    }
}

static ALWAYS_INLINE void NAME(axpy_as)(REAL *to, const REAL *from, int64_t rows, int64_t cols,
                                        int form, salvo_scalar scale, int action, bool is_complex) {
  if (is_complex)
    NAME(axpy_parts)(to, from, rows, cols, form, scale, action, 2);
  else if (form & FORM_TRANSPOSE)
    NAME(axpy_parts)(to, from, rows, cols, FORM_TRANSPOSE, scale, action, 1);
  else
    NAME(axpy_parts)(to, from, rows * cols, 1, 0, scale, action, 1);
}

static void NAME(symmetrize)(REAL *block, int64_t edge, int form, int64_t parts) {
  const REAL half = (REAL)0.5;
  for (int64_t part = 0; part < parts; part++) {
    const REAL sign = !(form & FORM_NEGATE) == !(part && (form & FORM_CONJUGATE)) ? 1 : -1;
    for (int64_t j = 0; j < edge; j++)
      for (int64_t i = 0; i <= j; i++) {
        REAL *upper = block + (i + j * edge) * parts + part,
             *lower = block + (j + i * edge) * parts + part;
        const REAL mean = half * *upper + half * sign * *lower;
        *lower = sign * mean;
        *upper = mean;
      }
  }
}

/* The sign of the form is in `scale`. */
static void NAME(axpy)(REAL *to, const REAL *from, const struct axpy *axpy, salvo_scalar scale,
                       bool is_complex) {
  const int64_t rows = axpy->rows, cols = axpy->cols, parts = is_complex ? 2 : 1;
  const REAL value[2] = {(REAL)scale.re, (REAL)scale.im};
  switch (axpy->action) {
  case AXPY_SET:
    NAME(axpy_as)(to, from, rows, cols, axpy->form, scale, AXPY_SET, is_complex);
    break;
  case AXPY_ADD:
    NAME(axpy_as)(to, from, rows, cols, axpy->form, scale, AXPY_ADD, is_complex);
    break;
  case AXPY_MULTIPLY:
    NAME(axpy_as)(to, from, rows, cols, axpy->form, scale, AXPY_MULTIPLY, is_complex);
    break;
  case AXPY_FILL:
    for (int64_t i = 0; i < rows * cols * parts; i++) to[i] = value[i & (parts - 1)];
    break;
  case AXPY_SYMMETRIZE:
    NAME(symmetrize)(to, rows, axpy->form, parts);
    break;
  default:
    for (int64_t i = 0; i < rows; i++)
      for (int64_t part = 0; part < parts; part++) to[i * (rows + 1) * parts + part] += value[part];
  }
}

#undef REAL
#undef NAME
