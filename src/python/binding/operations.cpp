/* The multiplication, and the other operations. */
#include "handles.hpp"

namespace {

using namespace nb::literals;

void multiply(int op_a, int op_b, Scalar alpha, const Matrix &a, const Matrix &b, Scalar beta,
              const Matrix &c, double eps, std::optional<Range> rows, std::optional<Range> cols,
              std::optional<Range> inner, bool retain_sparsity, nb::handle on_poll) {
  const salvo_range limits[] = {to_c(rows.value_or(Range())), to_c(cols.value_or(Range())),
                                to_c(inner.value_or(Range()))};
  auto options = sized<salvo_multiply_options>();
  options.eps = eps;
  options.rows = rows ? &limits[0] : nullptr;
  options.cols = cols ? &limits[1] : nullptr;
  options.inner = inner ? &limits[2] : nullptr;
  options.retain_sparsity = retain_sparsity;
  c.session->collective(
      [&] {
        return salvo_multiply(static_cast<salvo_op>(op_a), static_cast<salvo_op>(op_b), to_c(alpha),
                              c.operand(&a), c.operand(&b), to_c(beta), c.raw, &options, nullptr);
      },
      on_poll);
}

/* These write their last matrix. */
void bind_updates(nb::module_ &module) {
  module.def("transpose", [](int op, const Matrix &from, const Matrix &to) {
    to.session->collective([&] {
      return salvo_matrix_transpose(static_cast<salvo_op>(op), to.operand(&from), to.raw);
    });
  });
  module.def("reblock", [](const Matrix &from, const Matrix &to) {
    to.session->collective([&] { return salvo_matrix_reblock(to.operand(&from), to.raw); });
  });
  module.def("symmetrize", [](int symmetry, const Matrix &from, const Matrix &to) {
    to.session->collective([&] {
      return salvo_matrix_symmetrize(static_cast<salvo_symmetry>(symmetry), to.operand(&from),
                                     to.raw);
    });
  });
  module.def("add", [](Scalar alpha, const Matrix &a, Scalar beta, const Matrix &b) {
    b.session->collective(
        [&] { return salvo_matrix_add(to_c(alpha), b.operand(&a), to_c(beta), b.raw); });
  });
  module.def("hadamard", [](const Matrix &a, const Matrix &b, const Matrix &c) {
    c.session->collective(
        [&] { return salvo_matrix_hadamard(c.operand(&a), c.operand(&b), c.raw); });
  });
  module.def("filter", [](double eps, const Matrix &a) {
    a.session->collective([&] { return salvo_matrix_filter(a.raw, eps); });
  });
  module.def("set_diagonal", [](const Input<> &vector, const Matrix &a) {
    a.session->collective([&] { return salvo_matrix_set_diagonal(a.raw, vector.data()); });
  });
}

/* These give numbers, or fill their last array. */
void bind_readings(nb::module_ &module) {
  module.def("trace", [](const Matrix &a) {
    salvo_scalar trace{};
    a.session->collective([&] { return salvo_matrix_trace(a.raw, &trace); });
    return Scalar(trace.re, trace.im);
  });
  module.def("dot", [](const Matrix &a, const Matrix &b) {
    salvo_scalar dot{};
    a.session->collective([&] { return salvo_matrix_dot(a.raw, a.operand(&b), &dot); });
    return Scalar(dot.re, dot.im);
  });
  module.def("norm", [](const Matrix &a, int which) {
    double norm = 0;
    a.session->collective(
        [&] { return salvo_matrix_norm(a.raw, static_cast<salvo_norm>(which), &norm); });
    return norm;
  });
  module.def("occupancy", [](const Matrix &a) {
    double occupancy = 0;
    a.session->collective([&] { return salvo_matrix_occupancy(a.raw, &occupancy); });
    return occupancy;
  });
  module.def(
      "get_diagonal",
      [](const Matrix &a, const Output<> &vector) {
        a.session->collective([&] { return salvo_matrix_get_diagonal(a.raw, vector.data()); });
      },
      "a"_a, "vector"_a.noconvert());
  module.def(
      "populations",
      [](const Matrix &p, const Matrix *s, const Output<double> &vector) {
        p.session->collective(
            [&] { return salvo_matrix_populations(p.raw, p.operand(s), vector.data()); });
      },
      "p"_a, "s"_a.none(), "vector"_a.noconvert());
  module.def(
      "multiply_vector",
      [](int op, const Matrix &a, const Input<> &x, const Output<> &y) {
        a.session->collective([&] {
          return salvo_matrix_multiply_vector(static_cast<salvo_op>(op), salvo_real(1), a.raw,
                                              x.data(), salvo_real(0), y.data());
        });
      },
      "op"_a, "a"_a, "x"_a, "y"_a.noconvert());
}

} // namespace

void bind_operations(nb::module_ &module) {
  module.def("multiply", multiply, "op_a"_a, "op_b"_a, "alpha"_a, "a"_a, "b"_a, "beta"_a, "c"_a,
             "eps"_a = 0.0, "rows"_a = nb::none(), "cols"_a = nb::none(), "inner"_a = nb::none(),
             "retain_sparsity"_a = false, "on_poll"_a = nb::none());
  bind_updates(module);
  bind_readings(module);
}
