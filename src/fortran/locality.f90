! A distribution that follows a matrix's pattern.
module salvo_locality
  use salvo_c_functions
  use salvo_distributions
  use salvo_errors
  use salvo_matrices
  implicit none
  private
  public :: salvo_forecast, salvo_distribution_derive

  type :: salvo_forecast
    real(c_double) :: flop, present_bytes, derived_bytes, present_imbalance, derived_imbalance
    real(c_double) :: break_even
  end type

contains

  subroutine salvo_distribution_derive(matrix, distribution, eps, forecast, stat)
    type(salvo_matrix), intent(in) :: matrix
    type(salvo_distribution), intent(out) :: distribution
    real(c_double), intent(in), optional :: eps
    type(salvo_forecast), intent(out), optional :: forecast
    integer, intent(out), optional :: stat
    type(c_forecast) :: c
    real(c_double) :: c_eps
    c%size = c_sizeof(c)
    c_eps = 0
    if (present(eps)) c_eps = eps
    if (.not. succeeded(c_distribution_derive(matrix%handle, c_eps, distribution%handle, c), &
                        stat)) return
    if (.not. present(forecast)) return
    forecast = salvo_forecast(c%flop, c%present_bytes, c%derived_bytes, c%present_imbalance, &
                              c%derived_imbalance, c%break_even)
  end subroutine
end module
