/* Moves, with the very arithmetic of src/base/element_template.h. */
#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

template <typename Real> struct Value { Real re, im; };

template <int PARTS, typename Real> INLINE Value<Real> load(const Real *values, uint32_t index) {
  const Real *element = values + (uint64_t)index * PARTS;
  return {element[0], PARTS == 2 ? element[PARTS - 1] : Real(0)};
}

/* A real factor must not turn an infinite part into a NaN in the other. */
template <typename Real> INLINE Value<Real> times(Value<Real> factor, Value<Real> x) {
  if (factor.im == 0) return {factor.re * x.re, factor.re * x.im};
  return {factor.re * x.re - factor.im * x.im, factor.re * x.im + factor.im * x.re};
}

template <int PARTS, typename Real>
INLINE Value<Real> moved(const move &m, Value<Real> scale, const Real *to, const Real *from,
                         uint32_t index) {
  if (m.action == MOVE_FILL) return scale;
  Value<Real> x = scale;
  if (m.action != MOVE_SHIFT) {
    const uint32_t rows = m.rows;
    x = load<PARTS>(from, m.form & FORM_TRANSPOSE ? index % rows * m.cols + index / rows : index);
    if (m.form & FORM_CONJUGATE) x.im = -x.im;
    x = times(m.form & FORM_NEGATE ? Value<Real>{-scale.re, -scale.im} : scale, x);
  }
  if (m.action == MOVE_SET) return x;
  const Value<Real> old = load<PARTS>(to, index);
  return m.action == MOVE_MULTIPLY ? times(x, old) : Value<Real>{old.re + x.re, old.im + x.im};
}

/* The thread of an upper element also writes its image. */
template <int PARTS, typename Real>
INLINE void symmetrize(const move &m, Real *block, uint32_t index) {
  const uint64_t row = index % m.rows, col = index / m.rows;
  for (int part = 0; row <= col && part < PARTS; part++) {
    const Real half = 0.5,
               sign = !(m.form & FORM_NEGATE) == !(part && (m.form & FORM_CONJUGATE)) ? 1 : -1;
    Real &upper = block[(uint64_t)index * PARTS + part],
         &lower = block[(col + row * m.rows) * PARTS + part];
    const Real mean = half * upper + half * sign * lower;
    lower = sign * mean;
    upper = mean;
  }
}

template <typename Real, int PARTS>
__global__ void __launch_bounds__(MOVE_THREADS) move_kernel(const move_arguments arguments) {
  const uint32_t team = (uint32_t)arguments.team;
  const int64_t number = (int64_t)blockIdx.x * (MOVE_THREADS / team) + threadIdx.x / team;
  if (number >= arguments.count) return;
  const move m = arguments.moves[number];
  Real *to = (Real *)(arguments.to + m.to);
  const Real *from = (const Real *)(arguments.from + m.from);
  const Value<Real> scale = {(Real)arguments.scale[0], (Real)arguments.scale[1]};
  const bool is_diagonal = m.action == MOVE_SHIFT;
  const uint32_t count = is_diagonal ? m.rows : m.rows * m.cols;
  for (uint32_t i = threadIdx.x % team; i < count; i += team) {
    if (m.action == MOVE_SYMMETRIZE) {
      symmetrize<PARTS>(m, to, i);
      continue;
    }
    const uint32_t index = is_diagonal ? i * (m.rows + 1) : i;
    const Value<Real> value = moved<PARTS>(m, scale, to, from, index);
    to[(uint64_t)index * PARTS] = value.re;
    if (PARTS == 2) to[(uint64_t)index * PARTS + 1] = value.im;
  }
}

template <typename Real, int PARTS> static const void *handle() {
  return kernel_handle<move_arguments, move_kernel<Real, PARTS>>();
}

const void *cuda_move_kernel(bool is_double, bool is_complex) {
  if (is_double) return is_complex ? handle<double, 2>() : handle<double, 1>();
  return is_complex ? handle<float, 2>() : handle<float, 1>();
}
