/* The solvers. Each returns its salvo_solver_result as a dictionary. */
#include "handles.hpp"

namespace {

using namespace nb::literals;

struct Options {
  salvo_solver_options c;
  nb::object on_progress;
};

struct Listener {
  Session &session;
  nb::handle on_progress;
};

void relay_progress(const salvo_progress *progress, void *user) {
  const auto *listener = static_cast<const Listener *>(user);
  *progress->cancel = listener->session.call_back([&] {
    listener->on_progress(progress->stage, progress->iteration, progress->residual,
                          progress->occupancy, progress->seconds);
  });
}

using Solver = std::function<salvo_status(salvo_solver_options *, salvo_solver_result *)>;

nb::dict solve(const Matrix &a, const Options &given, const Solver &solver) {
  Listener listener{*a.session, given.on_progress};
  salvo_solver_options options = given.c;
  options.on_progress = given.on_progress.is_none() ? nullptr : relay_progress;
  options.user = &listener;
  auto r = sized<salvo_solver_result>();
  a.session->collective([&] { return solver(&options, &r); });
  return dict_of(FIELD(r, iterations), FIELD(r, residual), FIELD(r, error_bound), FIELD(r, eps),
                 FIELD(r, lowest), FIELD(r, highest), FIELD(r, basis_error),
                 FIELD(r, chemical_potential), FIELD(r, occupied), FIELD(r, band_energy),
                 FIELD(r, entropy));
}

Options make_options(double eps, double tolerance, int64_t max_iterations, double max_occupancy,
                     nb::object on_progress) {
  auto options = sized<salvo_solver_options>();
  options.eps = eps;
  options.tolerance = tolerance;
  options.max_iterations = max_iterations;
  options.max_occupancy = max_occupancy;
  return {options, std::move(on_progress)};
}

nb::dict spectrum(const Matrix &a, bool encloses, const Options &given) {
  return solve(a, given, [&](auto *options, auto *result) {
    return (encloses ? salvo_spectral_bounds : salvo_spectral_estimate)(a.raw, options, result);
  });
}

nb::dict square_root(const Matrix &a, const Matrix *root, const Matrix *inverse_root,
                     const Options &given) {
  return solve(a, given, [&](auto *options, auto *result) {
    return salvo_sqrt(a.raw, a.operand(root), a.operand(inverse_root), options, result);
  });
}

nb::dict inverse(const Matrix &a, const Matrix &x, bool use_guess, const Options &given) {
  return solve(a, given, [&](auto *options, auto *result) {
    options->use_guess = use_guess;
    return salvo_inverse(a.raw, a.operand(&x), options, result);
  });
}

nb::dict sign(const Matrix &a, const Matrix &x, const Options &given) {
  return solve(a, given, [&](auto *options, auto *result) {
    return salvo_sign(a.raw, a.operand(&x), options, result);
  });
}

/* At the temperature 0, this is salvo_density_matrix(). */
nb::dict fermi_dirac(const Matrix &h, const Matrix *s, const Matrix *inverse_root,
                     double temperature, bool is_mu, double value, const Matrix &p, const Matrix *w,
                     int method, bool any_gap, salvo_warm_start *warm_start,
                     const Matrix *inverse_factor, const Options &given) {
  return solve(h, given, [&](auto *options, auto *result) {
    options->method = static_cast<salvo_method>(method);
    options->any_gap = any_gap;
    options->warm_start = warm_start;
    if (warm_start) warm_start->inverse_factor = h.operand(inverse_factor);
    return salvo_fermi_dirac(h.raw, h.operand(s), h.operand(inverse_root), temperature,
                             is_mu ? SALVO_GIVEN_MU : SALVO_GIVEN_OCCUPIED, value, h.operand(&p),
                             h.operand(w), options, result);
  });
}

} // namespace

void bind_solvers(nb::module_ &module) {
  nb::class_<Options>(module, "SolverOptions")
      .def(nb::new_(&make_options), "eps"_a, "tolerance"_a, "max_iterations"_a, "max_occupancy"_a,
           "on_progress"_a.none());
  nb::class_<salvo_warm_start>(module, "WarmStart").def(nb::new_([] {
    return sized<salvo_warm_start>();
  }));
  module.def("spectrum", spectrum);
  module.def("sqrt", square_root, "a"_a, "root"_a.none(), "inverse_root"_a.none(), "options"_a);
  module.def("inverse", inverse);
  module.def("sign", sign);
  module.def("fermi_dirac", fermi_dirac, "h"_a, "s"_a.none(), "inverse_root"_a.none(),
             "temperature"_a, "is_mu"_a, "value"_a, "p"_a, "w"_a.none(), "method"_a, "any_gap"_a,
             "warm_start"_a.none(), "inverse_factor"_a.none(), "options"_a);
}
