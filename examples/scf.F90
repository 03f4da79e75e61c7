! A self-consistent field loop for a ring of polar dimers, in which each atom's level follows its
! charge. The program has timers of its own, and salvo's regions appear among them.

! A tree of timers, such as most codes have.
module timers
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  private
  public :: start_timer, stop_timer, print_timers

  type :: timer
    character(32) :: name = ''
    integer :: parent = 0, calls = 0
    real(real64) :: seconds = 0
  end type

  type(timer) :: table(500)
  integer :: used = 0, running = 0

contains

  real(real64) function now()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    now = real(ticks, real64)/real(rate, real64)
  end function

  subroutine start_timer(name)
    character(*), intent(in) :: name
    integer :: i
    i = findloc(table(:used)%name == name .and. table(:used)%parent == running, .true., 1)
    if (i == 0) then
      if (used == size(table)) error stop 'too many timers'
      used = used + 1
      i = used
      table(i) = timer(name, running)
    end if
    table(i)%calls = table(i)%calls + 1
    table(i)%seconds = table(i)%seconds - now()
    running = i
  end subroutine

  subroutine stop_timer(name)
    character(*), intent(in) :: name
    if (name /= table(running)%name) error stop 'timers are not nested'
    table(running)%seconds = table(running)%seconds + now()
    running = table(running)%parent
  end subroutine

  recursive subroutine print_timers(parent, depth, levels)
    integer, intent(in) :: parent, depth, levels
    integer :: i
    if (depth == levels) return
    do i = 1, used
      if (table(i)%parent /= parent) cycle
      print '(2a, t44, i6, " calls", f8.3, " s")', repeat('  ', depth), trim(table(i)%name), &
        table(i)%calls, table(i)%seconds
      call print_timers(i, depth + 1, levels)
    end do
  end subroutine
end module

program scf
  use, intrinsic :: iso_fortran_env, only: dp => real64
#if USE_MPI
  use mpi_f08
#endif
  use salvo
  use timers
  implicit none

  integer, parameter :: dimers = 100, sizes(dimers) = 2
  real(dp), parameter :: levels(2) = [-0.3_dp, 0.3_dp], hubbard_u = 1, eps = 1e-9_dp
  type(salvo_context) :: context
  type(salvo_grid) :: grid
  type(salvo_distribution) :: distribution
  type(salvo_matrix) :: h, s, s_inverse_root, p, ps
  real(dp) :: charges(2*dimers), previous(2*dimers), energy, change
  integer :: step, i
  logical :: speaks

#if USE_MPI
  call MPI_Init_thread(MPI_THREAD_FUNNELED, i)
  call salvo_context_create(context, MPI_COMM_WORLD, on_region_start=start_timer, &
                            on_region_stop=stop_timer)
#else
  call salvo_context_create(context, on_region_start=start_timer, on_region_stop=stop_timer)
#endif
  speaks = salvo_context_rank(context) == 0

  call start_timer('set_up')
  call salvo_grid_create(context, grid)
  call salvo_distribution_create(grid, sizes, sizes, distribution)
  call build(h, 'H', on_site=0.0_dp, within=-1.0_dp, between=-0.4_dp)
  call build(s, 'S', on_site=1.0_dp, within=0.1_dp, between=0.04_dp)
  call salvo_matrix_create_like(s, s_inverse_root, 'S^(-1/2)')
  call salvo_matrix_create_like(s, p, 'P')
  call salvo_matrix_create(distribution, ps, 'P S')
  call salvo_sqrt(s, inverse_root=s_inverse_root, eps=eps)
  call stop_timer('set_up')

  charges = 0.5_dp
  do step = 1, 30
    call start_timer('scf_step')
    call salvo_matrix_set_diagonal(h, [(levels, i=1, dimers)] + hubbard_u*(charges - 0.5_dp))
    call salvo_density_matrix(h, dimers, p, s, s_inverse_root, eps=eps)
    call salvo_matrix_dot(p, h, energy)

    ! Mulliken's charges.
    previous = charges
    call salvo_multiply('N', 'N', 1, p, s, 0, ps, eps=eps)
    call salvo_matrix_get_diagonal(ps, charges)
    change = maxval(abs(charges - previous))
    call stop_timer('scf_step')

    if (speaks) print '("step", i3, ": Tr(P H)", f14.8, ", change", es9.2)', step, energy, change
    if (change < 1e-6_dp) exit
  end do

  if (speaks) call print_timers(parent=0, depth=0, levels=3)
  call salvo_context_destroy(context) ! and all that was created in it
#if USE_MPI
  call MPI_Finalize()
#endif
  if (.not. (change < 1e-6_dp .and. abs(sum(charges) - dimers) < 1e-6_dp)) error stop 'failed'

contains

  ! Any rank, and any thread, may put any block. Of a symmetric pair, one is enough.
  subroutine build(matrix, name, on_site, within, between)
    type(salvo_matrix), intent(out) :: matrix
    character(*), intent(in) :: name
    real(dp), intent(in) :: on_site, within, between
    integer :: dimer
    call salvo_matrix_create(distribution, matrix, name, symmetry=SALVO_SYMMETRIC)
    do dimer = 1 + salvo_context_rank(context), dimers, salvo_context_ranks(context)
      call salvo_matrix_put_block(matrix, dimer, dimer, &
                                  reshape([on_site, within, within, on_site], [2, 2]))
      call salvo_matrix_put_block(matrix, dimer, mod(dimer, dimers) + 1, &
                                  reshape([0.0_dp, between, 0.0_dp, 0.0_dp], [2, 2]))
    end do
    call salvo_matrix_assemble(matrix)
  end subroutine
end program
