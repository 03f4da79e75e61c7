/* Creating matrices, and moving their content between salvo, arrays and files. */
#include "handles.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>

namespace {

using Sizes = Input<int32_t>;
using Distribution = std::unique_ptr<salvo_distribution, void (*)(salvo_distribution *)>;

Distribution distribute(const Session &session, const Sizes &rows, const Sizes &cols) {
  salvo_distribution *distribution = nullptr;
  check(salvo_distribution_create(session.get().grid, static_cast<int64_t>(rows.size()),
                                  static_cast<int64_t>(cols.size()), rows.data(), cols.data(),
                                  nullptr, nullptr, &distribution));
  return {distribution, salvo_distribution_destroy};
}

/* The name, the type and the symmetry. */
using Kind = std::tuple<std::string, int, int>;

salvo_status create_on(salvo_distribution *distribution, const Kind &kind, Matrix &matrix) {
  const auto &[name, type, symmetry] = kind;
  return salvo_matrix_create(distribution, name.c_str(), static_cast<salvo_type>(type),
                             static_cast<salvo_symmetry>(symmetry), &matrix.raw);
}

Matrix create(const Context &context, const Sizes &rows, const Sizes &cols, const Kind &kind) {
  Matrix matrix(context.session);
  matrix.session->collective(
      [&] { return create_on(distribute(*matrix.session, rows, cols).get(), kind, matrix); });
  return matrix;
}

Matrix create_like(const Matrix &model, const Kind &kind) {
  Matrix matrix(model.session);
  matrix.session->collective([&] { return create_on(model.info().distribution, kind, matrix); });
  return matrix;
}

Matrix create_derived(const Matrix &model, double eps, const Kind &kind) {
  Matrix matrix(model.session);
  matrix.session->collective([&] {
    salvo_distribution *derived = nullptr;
    check(salvo_distribution_derive(model.raw, eps, &derived, nullptr));
    return create_on(Distribution(derived, salvo_distribution_destroy).get(), kind, matrix);
  });
  return matrix;
}

/* Also returns the type, the symmetry and the block sizes that the matrix has got. */
auto read_file(const Context &context, const nb::bytes &path,
               const std::optional<std::pair<Sizes, Sizes>> &sizes,
               const std::optional<nb::bytes> &sizes_path, const std::string &name, int type,
               int csr_symmetry) {
  auto options = sized<salvo_read_options>();
  options.block_sizes_path = text_or_null(sizes_path);
  options.name = name.c_str();
  options.type = static_cast<salvo_type>(type);
  options.csr_symmetry = static_cast<salvo_csr_symmetry>(csr_symmetry);
  const char *text = path.c_str();
  Matrix matrix(context.session);
  salvo_matrix_info info{};
  std::vector<int32_t> rows, cols;
  matrix.session->collective([&] {
    Distribution given(nullptr, salvo_distribution_destroy);
    if (sizes) given = distribute(*matrix.session, sizes->first, sizes->second);
    options.distribution = given.get();
    check(salvo_matrix_read(matrix.session->get().grid, text, &options, &matrix.raw));
    info = matrix.info();
    auto axes = sized<salvo_distribution_info>();
    check(salvo_distribution_get_info(info.distribution, &axes));
    rows.assign(axes.row_sizes, axes.row_sizes + axes.block_rows);
    cols.assign(axes.col_sizes, axes.col_sizes + axes.block_cols);
    return SALVO_SUCCESS;
  });
  return std::tuple(std::move(matrix), int{info.type}, int{info.symmetry}, rows, cols);
}

void write_file(const Matrix &self, const nb::bytes &path, int format) {
  auto options = sized<salvo_write_options>();
  options.format = static_cast<salvo_format>(format);
  const char *text = path.c_str();
  self.session->collective([&] { return salvo_matrix_write(self.raw, text, &options); });
}

/* The blocks and the elements on this rank, if they can be had without waiting. */
std::optional<std::pair<int64_t, int64_t>> peek(const Matrix &self) {
  if (!self.session->is_idle() || !self.session->is_open()) return std::nullopt;
  return std::pair(self.info().local_blocks, self.info().local_elements);
}

template <class Real> double norm_of(const void *values, int64_t count) {
  long double squares = 0;
  for (int64_t i = 0; i < count; i++) {
    const long double value = static_cast<const Real *>(values)[i];
    squares += value * value;
  }
  return static_cast<double>(std::sqrt(squares));
}

/* Three doubles for each block on this rank: its row, its column and its Frobenius norm. */
nb::bytes block_norms(const Matrix &self) {
  std::vector<double> table;
  self.session->local([&] {
    const salvo_matrix_info info = self.info();
    const bool is_double = info.type == SALVO_DOUBLE || info.type == SALVO_COMPLEX_DOUBLE;
    const int64_t parts = info.type >= SALVO_COMPLEX_FLOAT ? 2 : 1;
    for (int64_t index = 0; index < info.local_blocks; index++) {
      salvo_block block;
      check(salvo_matrix_block_at(self.raw, index, SALVO_READ, &block));
      const double norm =
          (is_double ? norm_of<double> : norm_of<float>)(block.values,
                                                         parts * block.rows * block.cols);
      table.insert(table.end(),
                   {static_cast<double>(block.row), static_cast<double>(block.col), norm});
    }
    return SALVO_SUCCESS;
  });
  return nb::bytes(table.data(), table.size() * sizeof(double));
}

int64_t leading_dimension(size_t rows) {
  return std::max<int64_t>(1, static_cast<int64_t>(rows));
}

void from_dense(const Matrix &self, const Input<> &values) {
  self.session->collective([&] {
    return salvo_matrix_from_dense(self.raw, values.data(), leading_dimension(values.shape(0)));
  });
}

void to_dense(const Matrix &self, const Output<> &values) {
  self.session->collective([&] {
    return salvo_matrix_to_dense(self.raw, values.data(), leading_dimension(values.shape(0)));
  });
}

void from_csr(const Matrix &self, Range rows, const Input<int64_t> &row_start,
              const Input<int64_t> &cols, const Input<> &values) {
  self.session->collective([&] {
    return salvo_matrix_from_csr(self.raw, to_c(rows), row_start.data(), cols.data(),
                                 values.data());
  });
}

/* With empty `cols` and `values`, it only counts. */
void to_csr(const Matrix &self, Range rows, const Output<int64_t> &row_start,
            const Output<int64_t> &cols, const Output<> &values) {
  const auto capacity = static_cast<int64_t>(cols.size());
  self.session->collective([&] {
    return salvo_matrix_to_csr(self.raw, to_c(rows), row_start.data(), capacity,
                               capacity ? cols.data() : nullptr,
                               capacity ? values.data() : nullptr);
  });
}

} // namespace

void bind_matrices(nb::module_ &module) {
  using namespace nb::literals;
  nb::class_<Matrix>(module, "Matrix")
      .def("peek", peek)
      .def("block_norms", block_norms)
      .def("write", write_file)
      .def("from_dense", from_dense)
      .def("to_dense", to_dense, "values"_a.noconvert())
      .def("from_csr", from_csr)
      .def("to_csr", to_csr, "rows"_a, "row_start"_a.noconvert(), "cols"_a.noconvert(),
           "values"_a.noconvert());
  module.def("create", create);
  module.def("create_like", create_like);
  module.def("create_derived", create_derived);
  module.def("read", read_file, "context"_a, "path"_a, "sizes"_a.none(), "sizes_path"_a.none(),
             "name"_a, "type"_a, "csr_symmetry"_a);
}
