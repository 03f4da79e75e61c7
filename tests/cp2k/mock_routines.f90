! Routines with the names and arguments of CP2K's. They compute nothing, but say that they were called:
! by a result of -1, or by `converged` false.
module cp_dbcsr_api
  use, intrinsic :: iso_c_binding
  use dbcsr_api, only: dbcsr_type
  implicit none
  integer, parameter :: dp = c_double

  type :: cp2k_matrix
    type(dbcsr_type) :: dbcsr
    type(c_ptr) :: dbm = c_null_ptr
  end type
end module

module dm_ls_scf_methods
  use cp_dbcsr_api
  implicit none
contains
  subroutine density_matrix_trs4(p, h, z, occupied, threshold, homo, lumo, mu, dynamic, deviation, &
                                 steps, tolerance, converged, unit)
    type(cp2k_matrix), intent(inout) :: p
    type(cp2k_matrix), intent(in) :: h, z
    integer, intent(in) :: occupied, steps
    real(dp), intent(in) :: threshold, tolerance
    real(dp), intent(inout) :: homo, lumo, mu
    logical, intent(in), optional :: dynamic
    type(cp2k_matrix), intent(inout), optional :: deviation
    logical, intent(out), optional :: converged
    integer, intent(in), optional :: unit
    converged = .false.
    ! The last argument has come all the way.
    if (present(unit)) mu = unit
  end subroutine
end module

module iterate_matrix
  use cp_dbcsr_api
  implicit none
contains
  subroutine matrix_sqrt_newton_schulz(root, inverse_root, a, threshold, order, tolerance, steps, &
                                       symmetrize, converged, unit)
    type(cp2k_matrix), intent(inout) :: root, inverse_root, a
    real(dp), intent(in) :: threshold, tolerance
    integer, intent(in) :: order, steps
    logical, optional :: symmetrize, converged
    integer, intent(in), optional :: unit
    converged = .false.
  end subroutine
end module

module arnoldi_api
  use cp_dbcsr_api
  implicit none
contains
  subroutine arnoldi_extremal(a, highest, lowest, converged, threshold, steps)
    type(cp2k_matrix), intent(inout) :: a
    real(dp), intent(out) :: highest, lowest
    logical, intent(out) :: converged
    real(dp), intent(in) :: threshold
    integer, intent(in) :: steps
    highest = -1
    lowest = -1
    converged = .false.
  end subroutine
end module

module arnoldi_vector
  use cp_dbcsr_api
  implicit none
contains
  subroutine dbcsr_matrix_colvec_multiply(a, x, y, alpha, beta, work_row, work_col)
    type(cp2k_matrix) :: a, x, y, work_row, work_col
    real(dp) :: alpha, beta
    alpha = -1
  end subroutine
end module

module cp_dbcsr_contrib
  use cp_dbcsr_api
  implicit none
contains
  subroutine dbcsr_dot(a, b, dot)
    type(cp2k_matrix), intent(in) :: a, b
    real(dp), intent(out) :: dot
    dot = -1
  end subroutine
end module
