/* Element-wise work, with the very arithmetic of src/base/element_template.h. */

struct value {
  Real re, im;
};

DEVICE struct value value_of(Real re, Real im) {
  const struct value value = {re, im};
  return value;
}

DEVICE struct value rounded(struct factor factor) {
  return value_of((Real)factor.re, (Real)factor.im);
}

DEVICE struct value value_at(GLOBAL const char *values, int64_t index) {
  GLOBAL const Real *element = (GLOBAL const Real *)values + index * PARTS;
  return value_of(element[0], PARTS == 2 ? element[PARTS - 1] : (Real)0);
}

DEVICE void set_value(GLOBAL char *values, int64_t index, struct value value) {
  GLOBAL Real *element = (GLOBAL Real *)values + index * PARTS;
  if (PARTS == 2) element[PARTS - 1] = value.im;
  element[0] = value.re;
}

DEVICE struct value plus(struct value x, struct value y) {
  return value_of(x.re + y.re, x.im + y.im);
}

/* A real factor must not turn an infinite part into a NaN in the other. */
DEVICE struct value times(struct value factor, struct value x) {
  if (PARTS == 1 || factor.im == 0) return value_of(factor.re * x.re, factor.re * x.im);
  return value_of(factor.re * x.re - factor.im * x.im, factor.re * x.im + factor.im * x.re);
}

/* Element (i, j) of scale form(block), which has so many rows and columns. */
DEVICE struct value formed(struct value scale, GLOBAL const char *block, int64_t form, int64_t rows,
                           int64_t cols, int64_t i, int64_t j) {
  struct value x = value_at(block, form & FORM_TRANSPOSE ? j + i * cols : i + j * rows);
  if (form & FORM_CONJUGATE) x.im = -x.im;
  return times(form & FORM_NEGATE ? value_of(-scale.re, -scale.im) : scale, x);
}

DEVICE struct value joined(int64_t action, struct value old, struct value x) {
  return action == AXPY_MULTIPLY ? times(x, old) : plus(old, x);
}

DEVICE void apply(int64_t action, GLOBAL char *to, int64_t index, struct value x) {
  if (action != AXPY_SET && action != AXPY_FILL) x = joined(action, value_at(to, index), x);
  set_value(to, index, x);
}

/* The thread of an upper element also writes its image. */
DEVICE void symmetrize(GLOBAL Real *block, int64_t edge, int form, int64_t row, int64_t col) {
  for (int part = 0; row <= col && part < PARTS; part++) {
    const Real one_half = 0.5,
               sign = !(form & FORM_NEGATE) == !(part && (form & FORM_CONJUGATE)) ? 1 : -1;
    GLOBAL Real *upper = block + (row + col * edge) * PARTS + part;
    GLOBAL Real *lower = block + (col + row * edge) * PARTS + part;
    const Real mean = one_half * *upper + one_half * sign * *lower;
    *lower = sign * mean;
    *upper = mean;
  }
}

/* One thread's share of an axpy that a team carries out. */
DEVICE void run_axpy(struct axpy m, int64_t member, int64_t team, GLOBAL char *to,
                     GLOBAL const char *from, struct value scale) {
  const int64_t count = m.action == AXPY_SHIFT ? m.rows : (int64_t)m.rows * m.cols;
  for (int64_t i = member; i < count; i += team) {
    const int64_t col = i / m.rows, row = i - col * m.rows;
    if (m.action == AXPY_SYMMETRIZE)
      symmetrize((GLOBAL Real *)to, m.rows, m.form, row, col);
    else if (m.action == AXPY_SHIFT || m.action == AXPY_FILL)
      apply(m.action, to, m.action == AXPY_SHIFT ? i * (m.rows + 1) : i, scale);
    else
      apply(m.action, to, i, formed(scale, from, m.form, m.rows, m.cols, row, col));
  }
}

DEVICE void axpys(const struct axpys_arguments *a, int64_t item) {
  const struct axpy m = a->axpys[item / a->team];
  run_axpy(m, item % a->team, a->team, a->to + m.to, a->from + m.from, rounded(a->scale));
}

DEVICE void axpy_array(const struct axpy_array_arguments *a, int64_t i) {
  struct factor scale = a->scale;
  if (a->by) scale.re *= a->divides ? guarded_inverse(*a->by) : *a->by;
  apply(a->action, a->to, i,
        a->action == AXPY_FILL ? rounded(scale) : times(rounded(scale), value_at(a->from, i)));
}

DEVICE void add_layers(const struct add_layers_arguments *a, int64_t i) {
  Real sum = ((GLOBAL Real *)a->to)[i];
  for (int64_t layer = 0; layer < a->layers; layer++)
    sum += ((GLOBAL const Real *)a->from)[layer * a->count + i];
  ((GLOBAL Real *)a->to)[i] = sum;
}

/* ---- Whole storages ---- */

/* NULL for block -1. */
DEVICE GLOBAL char *block_values(const struct storage_arrays *x, int64_t block) {
  return block < 0 ? (GLOBAL char *)0
                   : x->values + x->offset[block] * (int64_t)(PARTS * sizeof(Real));
}

/* The stored block that gives block (row, col) in this form. */
DEVICE GLOBAL char *source_of(const struct storage_arrays *x, int64_t form, int64_t row,
                              int64_t col) {
  return block_values(x, form & FORM_TRANSPOSE ? find_block(x, col, row) : find_block(x, row, col));
}

DEVICE bool is_within(struct limit limit, int64_t element) {
  return element >= limit.begin && element < limit.end;
}

/* The old value comes first, then the image, and then the stored block, as on the host. */
DEVICE void combine(const struct combine_arguments *a, int64_t item) {
  const int64_t block = item / a->team, i = row_of_block(&a->to, a->rows, block),
                j = a->to.col[block];
  const struct line row = a->lines.rows[i], col = a->lines.cols[j];
  const int64_t form = a->listing.form, image_form = form ^ a->listing.mirror_form;
  GLOBAL char *to = block_values(&a->to, block);
  GLOBAL const char *old = source_of(&a->old, 0, i, j), *stored = source_of(&a->from, form, i, j);
  GLOBAL const char *image =
      has_image(a->listing, i, j) ? source_of(&a->from, image_form, i, j) : (GLOBAL char *)0;
  const bool scales_old = old && (a->beta.re != 0 || a->beta.im != 0);
  for (int64_t e = item % a->team; e < (int64_t)row.size * col.size; e += a->team) {
    const int64_t c = e / row.size, r = e - c * row.size;
    const bool is_inside =
        is_within(a->row_limit, row.first + r) && is_within(a->col_limit, col.first + c);
    struct value sum = value_of(0, 0);
    if (old && !is_inside) sum = value_at(old, e);
    if (scales_old && is_inside) sum = times(rounded(a->beta), value_at(old, e));
    if (image) {
      const struct value x = formed(rounded(a->alpha), image, image_form, row.size, col.size, r, c);
      sum = scales_old ? joined(a->action, sum, x) : x;
    }
    if (stored) {
      const struct value x = formed(rounded(a->alpha), stored, form, row.size, col.size, r, c);
      sum = scales_old || image ? joined(a->action, sum, x) : x;
    }
    set_value(to, e, sum);
  }
}

DEVICE void update_diagonal(const struct update_diagonal_arguments *a, int64_t item) {
  const int64_t row = item / a->team, block = find_diagonal(&a->x, &a->lines, row);
  if (block < 0) return;
  const int32_t size = a->lines.rows[row].size;
  const struct axpy m = {0, 0, size, size, (uint8_t)a->form, (uint8_t)a->action};
  GLOBAL char *values = block_values(&a->x, block);
  run_axpy(m, item % a->team, a->team, values, values, rounded(a->scale));
}

/* An item takes some elements of one share of a row. */
DEVICE void matvec(const struct matvec_arguments *a, int64_t item) {
  const int64_t share = item / a->team % MATVEC_SHARES, number = item / a->team / MATVEC_SHARES;
  const struct line row = a->lines.rows[number];
  const int64_t begin = a->a.row_start[number], end = a->a.row_start[number + 1];
  const int64_t top = a->starts ? a->starts[number] : row.first;
  for (int64_t i = item % a->team; begin < end && i < row.size; i += a->team) {
    struct value sum = value_of(0, 0);
    for (int64_t block = begin + share; block < end; block += MATVEC_SHARES) {
      const struct line col = a->lines.cols[a->a.col[block]];
      const int64_t left = a->starts ? a->starts[a->rows + block] : col.first;
      GLOBAL const char *values = block_values(&a->a, block);
      for (int64_t j = 0; j < col.size; j++)
        sum = plus(sum, times(value_at(a->x, left + j), value_at(values, i + j * row.size)));
    }
    set_value(a->shares, share * a->length + top + i, sum);
  }
}
