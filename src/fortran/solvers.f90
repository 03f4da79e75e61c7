! Spectral bounds, roots, the inverse, the sign and the density matrix.
module salvo_solvers
  use salvo_c_functions
  use salvo_errors
  use salvo_matrices
  use salvo_strings
  implicit none
  private
  public :: salvo_progress, salvo_progress_callback, salvo_solver_result
  public :: salvo_spectral_bounds, salvo_spectral_estimate, salvo_sqrt, salvo_inverse, salvo_sign
  public :: salvo_density_matrix

  type :: salvo_progress
    integer :: iteration
    real(c_double) :: residual, occupancy, seconds
    character(:), allocatable :: stage
  end type

  type :: salvo_solver_result
    integer :: iterations
    real(c_double) :: residual, lowest, highest, chemical_potential, basis_error
    real(c_double) :: error_bound = 0, eps = 0
  end type

  abstract interface
    subroutine salvo_progress_callback(progress)
      import
      type(salvo_progress), intent(in) :: progress
    end subroutine
  end interface

  type :: solver_call
    type(c_solver_options) :: options
    type(c_solver_result) :: result
    procedure(salvo_progress_callback), pointer, nopass :: on_progress => null()
  end type

contains

  subroutine relay_progress(c, user) bind(C, name='')
    type(c_progress), intent(in) :: c
    type(c_ptr), value :: user
    type(solver_call), pointer :: this
    type(salvo_progress) :: progress
    call c_f_pointer(user, this)
    progress = salvo_progress(int(c%iteration), c%residual, c%occupancy, c%seconds)
    progress%stage = from_c(c%stage)
    call this%on_progress(progress)
  end subroutine

  subroutine prepare(this, eps, tolerance, max_iterations, on_progress)
    type(solver_call), target, intent(out) :: this
    real(c_double), intent(in), optional :: eps, tolerance
    integer, intent(in), optional :: max_iterations
    procedure(salvo_progress_callback), optional :: on_progress
    this%options%size = c_sizeof(this%options)
    this%result%size = c_sizeof(this%result)
    if (present(eps)) this%options%eps = eps
    if (present(tolerance)) this%options%tolerance = tolerance
    if (present(max_iterations)) this%options%max_iterations = max_iterations
    if (.not. present(on_progress)) return
    this%on_progress => on_progress
    this%options%on_progress = c_funloc(relay_progress)
    this%options%user = c_loc(this)
  end subroutine

  subroutine finish(status, c, result, stat)
    integer(c_int), intent(in) :: status
    type(c_solver_result), intent(in) :: c
    type(salvo_solver_result), intent(out), optional :: result
    integer, intent(out), optional :: stat
    if (present(result)) result = salvo_solver_result(int(c%iterations), c%residual, c%lowest, &
                                                      c%highest, c%chemical_potential, &
                                                      c%basis_error, c%error_bound, c%eps)
    call conclude(status, stat)
  end subroutine

  ! A matrix that is given but was never created must not pass for one that is left out.
  logical function took_matrix(name, matrix, handle, stat)
    character(*), intent(in) :: name
    type(salvo_matrix), intent(in), optional :: matrix
    type(c_ptr), intent(out) :: handle
    integer, intent(out), optional :: stat
    handle = c_null_ptr
    if (present(matrix)) handle = matrix%handle
    took_matrix = c_associated(handle) .eqv. present(matrix)
    if (.not. took_matrix) call refuse('matrix `'//name//'` has not been created', stat)
  end function

  subroutine salvo_spectral_bounds(a, result, tolerance, max_iterations, on_progress, stat)
    type(salvo_matrix), intent(in) :: a
    type(salvo_solver_result), intent(out) :: result
    real(c_double), intent(in), optional :: tolerance
    integer, intent(in), optional :: max_iterations
    procedure(salvo_progress_callback), optional :: on_progress
    integer, intent(out), optional :: stat
    type(solver_call), target :: this
    integer(c_int) :: status
    call prepare(this, tolerance=tolerance, max_iterations=max_iterations, on_progress=on_progress)
    status = c_spectral_bounds(a%handle, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_spectral_estimate(a, result, tolerance, max_iterations, on_progress, stat)
    type(salvo_matrix), intent(in) :: a
    type(salvo_solver_result), intent(out) :: result
    real(c_double), intent(in), optional :: tolerance
    integer, intent(in), optional :: max_iterations
    procedure(salvo_progress_callback), optional :: on_progress
    integer, intent(out), optional :: stat
    type(solver_call), target :: this
    integer(c_int) :: status
    call prepare(this, tolerance=tolerance, max_iterations=max_iterations, on_progress=on_progress)
    status = c_spectral_estimate(a%handle, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_sqrt(a, root, inverse_root, eps, tolerance, max_iterations, on_progress, &
                        result, stat)
    type(salvo_matrix), intent(in) :: a
    type(salvo_matrix), intent(in), optional :: root, inverse_root
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    type(c_ptr) :: c_root, c_inverse_root
    integer(c_int) :: status
    if (.not. took_matrix('root', root, c_root, stat)) return
    if (.not. took_matrix('inverse_root', inverse_root, c_inverse_root, stat)) return
    call prepare(this, eps, tolerance, max_iterations, on_progress)
    status = c_sqrt(a%handle, c_root, c_inverse_root, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_inverse(a, inverse, use_guess, eps, tolerance, max_iterations, on_progress, &
                           result, stat)
    type(salvo_matrix), intent(in) :: a, inverse
    logical, intent(in), optional :: use_guess
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    integer(c_int) :: status
    call prepare(this, eps, tolerance, max_iterations, on_progress)
    if (present(use_guess)) this%options%use_guess = merge(1, 0, use_guess)
    status = c_inverse(a%handle, inverse%handle, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_sign(a, sign, eps, tolerance, max_iterations, on_progress, result, stat)
    type(salvo_matrix), intent(in) :: a, sign
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    integer(c_int) :: status
    call prepare(this, eps, tolerance, max_iterations, on_progress)
    status = c_sign(a%handle, sign%handle, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_density_matrix(h, occupied, p, s, s_inverse_root, method, eps, tolerance, &
                                  max_iterations, on_progress, result, stat, any_gap)
    type(salvo_matrix), intent(in) :: h, p
    integer, intent(in) :: occupied
    type(salvo_matrix), intent(in), optional :: s, s_inverse_root
    integer, intent(in), optional :: method
    logical, intent(in), optional :: any_gap
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    type(c_ptr) :: c_s, c_s_inverse_root
    integer(c_int) :: status
    if (.not. took_matrix('s', s, c_s, stat)) return
    if (.not. took_matrix('s_inverse_root', s_inverse_root, c_s_inverse_root, stat)) return
    call prepare(this, eps, tolerance, max_iterations, on_progress)
    if (present(method)) this%options%method = method
    if (present(any_gap)) this%options%any_gap = merge(1, 0, any_gap)
    status = c_density_matrix(h%handle, c_s, c_s_inverse_root, int(occupied, c_int64_t), p%handle, &
                              this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine
end module
