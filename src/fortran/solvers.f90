! Spectral bounds, roots, the inverse, the sign, and the density matrix with its populations.
module salvo_solvers
  use salvo_c_functions
  use salvo_checks
  use salvo_constants
  use salvo_errors
  use salvo_matrices
  use salvo_strings
  implicit none
  private
  public :: salvo_progress, salvo_progress_callback, salvo_solver_result, salvo_warm_start
  public :: salvo_spectral_bounds, salvo_spectral_estimate, salvo_sqrt, salvo_inverse, salvo_sign
  public :: salvo_density_matrix, salvo_fermi_dirac, salvo_matrix_populations

  type :: salvo_progress
    integer :: iteration
    real(c_double) :: residual, occupancy, seconds
    character(:), allocatable :: stage
    logical, pointer :: cancel => null() ! a callback may assign .true. to it
  end type

  type :: salvo_solver_result
    integer :: iterations
    real(c_double) :: residual, lowest, highest, chemical_potential, basis_error
    real(c_double) :: error_bound = 0, eps = 0, occupied = 0, band_energy = 0, entropy = 0
  end type

  type :: salvo_warm_start
    type(salvo_matrix) :: inverse_factor
    integer(c_int64_t) :: calls = 0
    real(c_double) :: chemical_potential = 0, gap = 0, lowest = 0, highest = 0
    real(c_double) :: tightening = 0, fresh_occupancy = 0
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
    type(c_warm_start) :: warm_start
    procedure(salvo_progress_callback), pointer, nopass :: on_progress => null()
  end type

contains

  subroutine relay_progress(c, user) bind(C, name='')
    type(c_progress), intent(in) :: c
    type(c_ptr), value :: user
    type(solver_call), pointer :: this
    type(salvo_progress) :: progress
    logical, target :: cancel
    integer(c_int), pointer :: c_cancel
    call c_f_pointer(user, this)
    call c_f_pointer(c%cancel, c_cancel)
    progress = salvo_progress(int(c%iteration), c%residual, c%occupancy, c%seconds)
    progress%stage = from_c(c%stage)
    cancel = .false.
    progress%cancel => cancel
    call this%on_progress(progress)
    if (cancel) c_cancel = 1
  end subroutine

  subroutine prepare(this, eps, tolerance, max_iterations, on_progress, max_occupancy)
    type(solver_call), target, intent(out) :: this
    real(c_double), intent(in), optional :: eps, tolerance, max_occupancy
    integer, intent(in), optional :: max_iterations
    procedure(salvo_progress_callback), optional :: on_progress
    this%options%size = c_sizeof(this%options)
    this%result%size = c_sizeof(this%result)
    if (present(eps)) this%options%eps = eps
    if (present(tolerance)) this%options%tolerance = tolerance
    if (present(max_iterations)) this%options%max_iterations = max_iterations
    if (present(max_occupancy)) this%options%max_occupancy = max_occupancy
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
                                                      c%basis_error, c%error_bound, c%eps, &
                                                      c%occupied, c%band_energy, c%entropy)
    call conclude(status, stat)
  end subroutine

  subroutine prepare_density(this, method, any_gap, warm_start)
    type(solver_call), target, intent(inout) :: this
    integer, intent(in), optional :: method
    logical, intent(in), optional :: any_gap
    type(salvo_warm_start), intent(in), optional :: warm_start
    if (present(method)) this%options%method = method
    if (present(any_gap)) this%options%any_gap = merge(1, 0, any_gap)
    if (.not. present(warm_start)) return
    associate (w => warm_start)
      this%warm_start = c_warm_start(c_sizeof(this%warm_start), w%inverse_factor%handle, w%calls, &
                                     w%chemical_potential, w%gap, w%lowest, w%highest, &
                                     w%tightening, w%fresh_occupancy)
    end associate
    this%options%warm_start = c_loc(this%warm_start)
  end subroutine

  subroutine hand_back(c, warm_start)
    type(c_warm_start), intent(in) :: c
    type(salvo_warm_start), intent(inout) :: warm_start
    warm_start = salvo_warm_start(warm_start%inverse_factor, c%calls, c%chemical_potential, c%gap, &
                                  c%lowest, c%highest, c%tightening, c%fresh_occupancy)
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
                        result, stat, max_occupancy)
    type(salvo_matrix), intent(in) :: a
    type(salvo_matrix), intent(in), optional :: root, inverse_root
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    type(c_ptr) :: c_root, c_inverse_root
    integer(c_int) :: status
    if (.not. took_matrix('root', root, c_root, stat)) return
    if (.not. took_matrix('inverse_root', inverse_root, c_inverse_root, stat)) return
    call prepare(this, eps, tolerance, max_iterations, on_progress, max_occupancy)
    status = c_sqrt(a%handle, c_root, c_inverse_root, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_inverse(a, inverse, use_guess, eps, tolerance, max_iterations, on_progress, &
                           result, stat, max_occupancy)
    type(salvo_matrix), intent(in) :: a, inverse
    logical, intent(in), optional :: use_guess
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    integer(c_int) :: status
    call prepare(this, eps, tolerance, max_iterations, on_progress, max_occupancy)
    if (present(use_guess)) this%options%use_guess = merge(1, 0, use_guess)
    status = c_inverse(a%handle, inverse%handle, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_sign(a, sign, eps, tolerance, max_iterations, on_progress, result, stat, &
                        max_occupancy)
    type(salvo_matrix), intent(in) :: a, sign
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    integer(c_int) :: status
    call prepare(this, eps, tolerance, max_iterations, on_progress, max_occupancy)
    status = c_sign(a%handle, sign%handle, this%options, this%result)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_density_matrix(h, occupied, p, s, s_inverse_root, method, eps, tolerance, &
                                  max_iterations, on_progress, result, stat, any_gap, &
                                  max_occupancy, warm_start)
    type(salvo_matrix), intent(in) :: h, p
    integer, intent(in) :: occupied
    type(salvo_matrix), intent(in), optional :: s, s_inverse_root
    integer, intent(in), optional :: method
    logical, intent(in), optional :: any_gap
    type(salvo_warm_start), intent(inout), optional :: warm_start
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    type(c_ptr) :: c_s, c_s_inverse_root
    integer(c_int) :: status
    if (.not. took_matrix('s', s, c_s, stat)) return
    if (.not. took_matrix('s_inverse_root', s_inverse_root, c_s_inverse_root, stat)) return
    call prepare(this, eps, tolerance, max_iterations, on_progress, max_occupancy)
    call prepare_density(this, method, any_gap, warm_start)
    status = c_density_matrix(h%handle, c_s, c_s_inverse_root, int(occupied, c_int64_t), p%handle, &
                              this%options, this%result)
    if (present(warm_start)) call hand_back(this%warm_start, warm_start)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_fermi_dirac(h, temperature, p, occupied, mu, s, s_inverse_root, w, warm_start, &
                               method, any_gap, eps, tolerance, max_iterations, max_occupancy, &
                               on_progress, result, stat)
    type(salvo_matrix), intent(in) :: h, p
    real(c_double), intent(in) :: temperature
    real(c_double), intent(in), optional :: occupied, mu
    type(salvo_matrix), intent(in), optional :: s, s_inverse_root, w
    type(salvo_warm_start), intent(inout), optional :: warm_start
    integer, intent(in), optional :: method
    logical, intent(in), optional :: any_gap
    include 'solver_arguments.inc'
    type(solver_call), target :: this
    type(c_ptr) :: c_s, c_s_inverse_root, c_w
    real(c_double) :: value
    integer(c_int) :: status
    if (present(occupied) .eqv. present(mu)) then
      call refuse('salvo_fermi_dirac needs either `occupied` or `mu`, but not both', stat)
      return
    end if
    if (.not. took_matrix('s', s, c_s, stat)) return
    if (.not. took_matrix('s_inverse_root', s_inverse_root, c_s_inverse_root, stat)) return
    if (.not. took_matrix('w', w, c_w, stat)) return
    call prepare(this, eps, tolerance, max_iterations, on_progress, max_occupancy)
    call prepare_density(this, method, any_gap, warm_start)
    if (present(mu)) then
      value = mu
    else
      value = occupied
    end if
    status = c_fermi_dirac(h%handle, c_s, c_s_inverse_root, temperature, &
                           merge(SALVO_GIVEN_MU, SALVO_GIVEN_OCCUPIED, present(mu)), value, &
                           p%handle, c_w, this%options, this%result)
    if (present(warm_start)) call hand_back(this%warm_start, warm_start)
    call finish(status, this%result, result, stat)
  end subroutine

  subroutine salvo_matrix_populations(p, populations, s, stat)
    type(salvo_matrix), intent(in) :: p
    real(c_double), allocatable, intent(out) :: populations(:)
    type(salvo_matrix), intent(in), optional :: s
    integer, intent(out), optional :: stat
    type(description) :: its
    type(c_ptr) :: c_s
    if (.not. described(p%handle, its, stat)) return
    if (.not. took_matrix('s', s, c_s, stat)) return
    allocate (populations(its%distribution%block_rows))
    call conclude(c_matrix_populations(p%handle, c_s, populations), stat)
  end subroutine
end module
