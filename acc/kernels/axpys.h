/* Axpys, with the very arithmetic of src/base/element_template.h. In the dialect of README.md. */

struct value {
  Real re, im;
};

DEVICE struct value value_of(Real re, Real im) {
  const struct value value = {re, im};
  return value;
}

DEVICE struct value value_at(GLOBAL const Real *values, uint32_t index) {
  GLOBAL const Real *element = values + (uint64_t)index * PARTS;
  return value_of(element[0], PARTS == 2 ? element[PARTS - 1] : (Real)0);
}

/* A real factor must not turn an infinite part into a NaN in the other. */
DEVICE struct value times(struct value factor, struct value x) {
  if (factor.im == 0) return value_of(factor.re * x.re, factor.re * x.im);
  return value_of(factor.re * x.re - factor.im * x.im, factor.re * x.im + factor.im * x.re);
}

DEVICE struct value moved(const struct axpy *m, struct value scale, GLOBAL const Real *to,
                          GLOBAL const Real *from, uint32_t index) {
  if (m->action == AXPY_FILL) return scale;
  struct value x = scale;
  if (m->action != AXPY_SHIFT) {
    const uint32_t rows = m->rows;
    x = value_at(from, m->form & FORM_TRANSPOSE ? index % rows * m->cols + index / rows : index);
    if (m->form & FORM_CONJUGATE) x.im = -x.im;
    x = times(m->form & FORM_NEGATE ? value_of(-scale.re, -scale.im) : scale, x);
  }
  if (m->action == AXPY_SET) return x;
  const struct value old = value_at(to, index);
  return m->action == AXPY_MULTIPLY ? times(x, old) : value_of(old.re + x.re, old.im + x.im);
}

/* The thread of an upper element also writes its image. */
DEVICE void symmetrize(const struct axpy *m, GLOBAL Real *block, uint32_t index) {
  const uint64_t row = index % m->rows, col = index / m->rows;
  for (int part = 0; row <= col && part < PARTS; part++) {
    const Real one_half = 0.5,
               sign = !(m->form & FORM_NEGATE) == !(part && (m->form & FORM_CONJUGATE)) ? 1 : -1;
    GLOBAL Real *upper = block + (uint64_t)index * PARTS + part;
    GLOBAL Real *lower = block + (col + row * m->rows) * PARTS + part;
    const Real mean = one_half * *upper + one_half * sign * *lower;
    *lower = sign * mean;
    *upper = mean;
  }
}

/* One thread's share of an axpy that a team carries out. */
DEVICE void run_axpy(struct axpy m, uint32_t member, uint32_t team, GLOBAL char *to_base,
                     GLOBAL const char *from_base, double scale_re, double scale_im) {
  GLOBAL Real *to = (GLOBAL Real *)(to_base + m.to);
  GLOBAL const Real *from = (GLOBAL const Real *)(from_base + m.from);
  const struct value scale = value_of((Real)scale_re, (Real)scale_im);
  const bool is_diagonal = m.action == AXPY_SHIFT;
  const uint32_t count = is_diagonal ? m.rows : m.rows * m.cols;
  for (uint32_t i = member; i < count; i += team) {
    if (m.action == AXPY_SYMMETRIZE) {
      symmetrize(&m, to, i);
      continue;
    }
    const uint32_t index = is_diagonal ? i * (m.rows + 1) : i;
    const struct value value = moved(&m, scale, to, from, index);
    to[(uint64_t)index * PARTS] = value.re;
    if (PARTS == 2) to[(uint64_t)index * PARTS + 1] = value.im;
  }
}
