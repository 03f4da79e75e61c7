// salvo.h from C++, with std::complex for the elements.
#include <salvo.h>

#include <complex>
#include <memory>
#include <stdexcept>

static void check(salvo_status status) {
  if (status != SALVO_SUCCESS) throw std::runtime_error(salvo_error_message());
}

int main() {
  salvo_context *context = nullptr;
  check(salvo_context_create(nullptr, &context));
  const std::unique_ptr<salvo_context, decltype(&salvo_context_destroy)> owner(
      context, salvo_context_destroy);

  const int32_t size = 1;
  salvo_grid *grid = nullptr;
  salvo_distribution *distribution = nullptr;
  salvo_matrix *a = nullptr;
  check(salvo_grid_create(context, 0, 0, nullptr, &grid));
  check(salvo_distribution_create(grid, 1, 1, &size, &size, nullptr, nullptr, &distribution));
  check(salvo_matrix_create(distribution, "A", SALVO_COMPLEX_DOUBLE, SALVO_GENERAL, &a));

  std::complex<double> value(1, 2);
  check(salvo_matrix_from_dense(a, &value, 1));
  check(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(0), a, nullptr,
                       nullptr));
  check(salvo_matrix_to_dense(a, &value, 1));
  return value != std::complex<double>(-3, 4);
}
