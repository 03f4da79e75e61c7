/* What Python holds of a context and of a matrix, and the types that its arguments arrive in. */
#ifndef SALVO_PYTHON_HANDLES_HPP
#define SALVO_PYTHON_HANDLES_HPP

#include "session.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

struct Context {
  std::shared_ptr<Session> session;
};

struct Matrix {
  explicit Matrix(std::shared_ptr<Session> owner) : session(std::move(owner)) {}
  Matrix(Matrix &&other) noexcept
      : session(std::move(other.session)), raw(std::exchange(other.raw, nullptr)) {}

  ~Matrix() {
    if (raw) session->discard(raw);
  }

  /* Another matrix of the same call, or NULL. salvo would look into a foreign context to refuse it,
   * which may be closed, or at work for another thread. */
  salvo_matrix *operand(const Matrix *other) const {
    if (other && other->session != session)
      throw Failure(SALVO_ERROR_ARGUMENT, "the matrices belong to different contexts");
    return other ? other->raw : nullptr;
  }

  salvo_matrix_info info() const {
    auto found = sized<salvo_matrix_info>();
    check(salvo_matrix_get_info(raw, &found));
    return found;
  }

  std::shared_ptr<Session> session;
  salvo_matrix *raw = nullptr;
};

/* The package gives each array the type, length and order that salvo.h asks for. */
template <class... Kind> using Input = nb::ndarray<nb::ro, nb::f_contig, nb::device::cpu, Kind...>;
template <class... Kind> using Output = nb::ndarray<nb::f_contig, nb::device::cpu, Kind...>;

using Range = std::pair<int64_t, int64_t>;
using Scalar = std::complex<double>;

inline salvo_range to_c(Range range) {
  return {range.first, range.second};
}

inline salvo_scalar to_c(Scalar scalar) {
  return {scalar.real(), scalar.imag()};
}

inline const char *text_or_null(const std::optional<nb::bytes> &text) {
  return text ? text->c_str() : nullptr;
}

/* dict_of(FIELD(point, x), ...) is {"x": point.x, ...}. */
#define FIELD(record, name) std::pair(#name, (record).name)

template <class... Values> nb::dict dict_of(const std::pair<const char *, Values> &...fields) {
  nb::dict dict;
  ((dict[fields.first] = fields.second), ...);
  return dict;
}

/* Each adds its calls to the module. _core.pyi has their signatures. */
void bind_contexts(nb::module_ &module);
void bind_matrices(nb::module_ &module);
void bind_operations(nb::module_ &module);
void bind_solvers(nb::module_ &module);

#endif
