! test_routines [unknown|purify|clear]: calls the mock's routines as CP2K would, and knows nothing of
! salvo. stand_ins.sh reads the report.
program test_routines
  use arnoldi_api
  use arnoldi_vector
  use basics, only: expect, starts, uniform
  use cp_dbcsr_contrib, only: cp2k_dot => dbcsr_dot
  use dbcsr_api
  use dbcsr_cases
  use dm_ls_scf_methods
  use iterate_matrix
  use mpi
  implicit none

  interface
    integer(c_int) function mock_open_timers() bind(C)
      import
    end function

    subroutine dsygv(kind, job, triangle, n, a, a_rows, b, b_rows, values, work, work_size, status)
      import
      character, intent(in) :: job, triangle
      integer, intent(in) :: kind, n, a_rows, b_rows, work_size
      real(dp), intent(inout) :: a(*), b(*)
      real(dp), intent(out) :: values(*), work(*)
      integer, intent(out) :: status
    end subroutine
  end interface

  real(dp), parameter :: eps = 1e-11_dp
  type(axis) :: m, single
  type(cp2k_matrix) :: h, s, z, p
  real(dp), allocatable :: h_values(:, :), s_values(:, :), one(:, :)
  character(16) :: mode
  integer :: provided, error, n, occupied, i

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call dbcsr_init_lib(MPI_COMM_WORLD)
  call use_ranks(MPI_COMM_WORLD)
  fewest_blocks = 14
  m = random_axis()
  allocate (single%sizes, source=[1])
  allocate (single%col_owners, source=[0])
  n = sum(m%sizes)
  occupied = n/3
  one = reshape([(merge(1, 0, mod(i, n + 1) == 0), i=0, n*n - 1)], [n, n])
  s_values = one + 0.05_dp*band()
  h_values = 0.1_dp*band()
  do i = 1, n
    h_values(i, i) = h_values(i, i) + merge(-1, 1, mod(i, 3) == 0)
  end do
  call make(h, h_values, 'S')
  call make(s, s_values, 'S')
  call make(p, 0*one, 'N')

  call get_command_argument(1, mode)
  if (mode == 'unknown') then
    call test_passing_all_on()
  else if (mode == '') then
    call test_roots()
    call test_density()
    call test_estimates()
    call test_vector_and_dot()
    call test_refusals()
  else
    call make(z, one, 'N')
    call expect(purifies(p, h, z, occupied), 'the purification')
    if (mode == 'clear') call dbcsr_clear_mempools()
  end if
  call expect(mock_open_timers() == 0, 'timers in pairs')
  call dbcsr_finalize_lib()
  call MPI_Finalize(error)

contains

  function band() result(values)
    real(dp) :: values(n, n)
    integer :: i, j
    values = 0
    do j = 1, n
      do i = max(1, j - 5), j
        values(i, j) = uniform() - 0.5_dp
        values(j, i) = values(i, j)
      end do
    end do
  end function

  ! A matrix of one column is a vector. Blocks of zeros are left out.
  subroutine make(matrix, values, symmetry)
    type(cp2k_matrix), intent(out) :: matrix
    real(dp), intent(in) :: values(:, :)
    character, intent(in) :: symmetry
    type(axis) :: cols
    integer :: i, j, owner
    cols = merge(single, m, size(values, 2) == 1)
    call create(matrix%dbcsr, m, cols, symmetry, dbcsr_type_real_8)
    associate (top => starts(m%sizes), left => starts(cols%sizes))
      do j = 1, size(cols%sizes)
        do i = 1, merge(size(m%sizes), j, symmetry == 'N')
          call dbcsr_get_stored_coordinates(matrix%dbcsr, i, j, owner)
          associate (part => values(top(i):top(i + 1) - 1, left(j):left(j + 1) - 1))
            if (owner == rank .and. any(abs(part) > 0)) call dbcsr_put_block(matrix%dbcsr, i, j, 1*part)
          end associate
        end do
      end do
    end associate
    call dbcsr_finalize(matrix%dbcsr)
  end subroutine

  function dense(matrix) result(values)
    type(cp2k_matrix), intent(inout) :: matrix
    real(dp), allocatable :: values(:, :), own(:, :)
    real(dp), pointer :: part(:, :)
    type(dbcsr_iterator_type) :: iterator
    integer :: i, j, top, left
    allocate (values(n, dbcsr_nfullcols_total(matrix%dbcsr)), source=0.0_dp)
    call dbcsr_iterator_start(iterator, matrix%dbcsr)
    do while (dbcsr_iterator_blocks_left(iterator))
      call dbcsr_iterator_next_block(iterator, i, j, part, row_offset=top, col_offset=left)
      associate (bottom => top + size(part, 1) - 1, right => left + size(part, 2) - 1)
        if (dbcsr_has_symmetry(matrix%dbcsr)) values(left:right, top:bottom) = transpose(part)
        values(top:bottom, left:right) = part
      end associate
    end do
    call dbcsr_iterator_stop(iterator)
    ! .ci/package links this program so that it cannot use MPI_IN_PLACE.
    own = values
    call MPI_Allreduce(own, values, size(values), MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end function

  subroutine solve(a, b, values, vectors)
    real(dp), intent(in) :: a(n, n), b(n, n)
    real(dp), intent(out) :: values(n), vectors(n, n)
    real(dp) :: factor(n, n), work(8*n)
    vectors = a
    factor = b
    call dsygv(1, 'V', 'U', n, vectors, n, factor, n, values, work, size(work), error)
    call expect(error == 0, 'LAPACK')
  end subroutine

  logical function purifies(p, h, z, occupied, mu, dynamic, unit) result(converged)
    type(cp2k_matrix), intent(inout) :: p, h, z
    integer, intent(in) :: occupied
    real(dp), intent(out), optional :: mu
    logical, intent(in), optional :: dynamic
    integer, intent(in), optional :: unit
    real(dp) :: edges(3)
    edges = 7
    call density_matrix_trs4(p, h, z, occupied, eps, edges(1), edges(2), edges(3), dynamic, &
                             steps=128, tolerance=1e-3_dp, converged=converged, unit=unit)
    call expect(all(abs(edges(:2) - 7) < eps), 'the edges of the gap stay')
    if (present(mu)) mu = edges(3)
  end function

  logical function finds_roots(root, inverse_root, a, symmetrize) result(converged)
    type(cp2k_matrix), intent(inout) :: root, inverse_root, a
    logical, optional :: symmetrize
    call matrix_sqrt_newton_schulz(root, inverse_root, a, eps, 3, 1e-3_dp, 128, symmetrize, converged)
  end function

  ! CP2K gives results that have a symmetry and blocks, or that do not exist yet.
  subroutine test_roots()
    type(cp2k_matrix) :: root
    call make(z, h_values, 'S')
    call expect(finds_roots(root, z, s), 'the roots')
    call expect(dbcsr_get_matrix_type(z%dbcsr) == 'N', 'a general root')
    associate (y => dense(root), inverse => dense(z))
      call expect(maxval(abs(matmul(y, y) - s_values)) < 100*eps, 'the root')
      call expect(maxval(abs(matmul(y, inverse) - one)) < 100*eps, 'the inverse root')
    end associate
    call dbcsr_release(root%dbcsr)
  end subroutine

  subroutine test_density()
    type(cp2k_matrix) :: general_h, symmetric_p
    type(dbcsr_type) :: shallow
    real(dp) :: energies(n), states(n, n), wanted(n, n), mu, before
    call solve(h_values, s_values, energies, states)
    wanted = matmul(states(:, :occupied), transpose(states(:, :occupied)))
    call expect(purifies(p, h, z, occupied, mu, .false., merge(6, -1, rank == 0)), 'the density')
    call expect(maxval(abs(dense(p) - wanted)) < 100*eps, 'the density matrix')
    call expect(mu > energies(occupied) .and. mu < energies(occupied + 1), 'the chemical potential')

    call make(general_h, h_values, 'N')
    call make(symmetric_p, s_values, 'S')
    call expect(purifies(symmetric_p, general_h, z, occupied), 'other symmetries')
    call expect(maxval(abs(dense(symmetric_p) - wanted)) < 100*eps, 'a symmetric density matrix')

    call dbcsr_copy(shallow, p%dbcsr, shallow_data=.true.)
    before = dbcsr_checksum(shallow)
    call dbcsr_scale(general_h%dbcsr, -1.0_dp)
    call expect(purifies(p, general_h, z, n - occupied), 'another H in the same memory')
    wanted = matmul(states(:, occupied + 1:), transpose(states(:, occupied + 1:)))
    call expect(maxval(abs(dense(p) - wanted)) < 100*eps, 'the density matrix of -H')
    call expect(abs(dbcsr_checksum(shallow) - before) < eps, 'a shallow copy of P')
    call release(general_h%dbcsr, symmetric_p%dbcsr, shallow)
  end subroutine

  subroutine test_estimates()
    type(cp2k_matrix) :: empty
    real(dp) :: energies(n), states(n, n), highest, lowest
    logical :: converged
    call solve(h_values, one, energies, states)
    call arnoldi_extremal(h, highest, lowest, converged, 1e-6_dp, 40)
    call expect(converged .and. max(abs(lowest - energies(1)), abs(highest - energies(n))) < 1e-6_dp, &
                'the ends of the spectrum')
    call make(empty, 0*one, 'N')
    call arnoldi_extremal(empty, highest, lowest, converged, 1e-3_dp, 30)
    call expect(converged .and. max(abs(lowest), abs(highest)) < eps, 'the spectrum of zero')
    call dbcsr_release(empty%dbcsr)
  end subroutine

  subroutine test_vector_and_dot()
    type(cp2k_matrix) :: a, b, x, y, work
    real(dp) :: values(n, n), given(n, 2), alpha, beta, dot
    integer :: round
    given = reshape([(1 + uniform(), i=1, 2*n)], [n, 2])
    do round = 1, 2
      values = band()
      if (round == 2) values(n, 1) = 1
      call make(a, values, 'SN'(round:round))
      call make(b, s_values, 'SN'(round:round))
      call make(x, given(:, 1:1), 'N')
      call make(y, given(:, 2:2), 'N')
      alpha = 2
      beta = 0.5_dp*(round - 1)
      call dbcsr_matrix_colvec_multiply(a, x, y, alpha, beta, work, work)
      call expect(maxval(abs(dense(y) - 2*matmul(values, given(:, 1:1)) - beta*given(:, 2:2))) < eps, &
                  'matrix times vector')
      call cp2k_dot(a, b, dot)
      call expect(abs(dot - sum(values*s_values)) < eps, 'the dot product')
      call release(b%dbcsr, x%dbcsr, y%dbcsr)
    end do
    call cp2k_dot(a, s, dot)
    call expect(abs(dot + 1) < eps, 'a dot product of two symmetries')
    call make(x, given(:, 1:1), 'N')
    call make(y, 0*given(:, 1:1), 'N')
    call dbcsr_matrix_colvec_multiply(a, x, y, alpha, beta, work, work)
    call expect(alpha < 0, 'a vector that lacks blocks')
    call release(a%dbcsr, x%dbcsr, y%dbcsr)
  end subroutine

  subroutine test_refusals()
    type(cp2k_matrix) :: skewed, root, identity
    real(dp) :: values(n, n), before, highest, lowest
    logical :: converged
    before = dbcsr_checksum(p%dbcsr)
    values = s_values
    values(1, 2) = values(1, 2) + 0.5_dp
    call make(skewed, values, 'N')
    call make(identity, one, 'N')
    call expect(.not. purifies(p, h, z, occupied, dynamic=.true.), 'a dynamic threshold')
    call expect(.not. purifies(p, h, skewed, occupied), 'an unsymmetric root')
    call expect(.not. purifies(p, identity, identity, occupied), 'no gap')
    call expect(.not. purifies(p, h, z, occupied), 'the call after a failure')
    call expect(abs(dbcsr_checksum(p%dbcsr) - before) < eps, 'P after refusals')
    call expect(purifies(p, h, z, occupied), 'the call after the rest')
    converged = .false.
    call expect(.not. finds_roots(root, z, s, converged), 'unsymmetrized roots')
    call expect(.not. finds_roots(root, z, h), 'the roots of an indefinite matrix')
    ! Its symmetric part's eigenvalues are 15 tolerances from its own.
    values = 100*one
    values(1, 2) = 0.03_dp
    call dbcsr_release(skewed%dbcsr)
    call make(skewed, values, 'N')
    call arnoldi_extremal(skewed, highest, lowest, converged, 1e-3_dp, 30)
    call expect(.not. converged, 'the spectrum of an unsymmetric matrix')
    call dbcsr_release(skewed%dbcsr)
    call dbcsr_release(identity%dbcsr)
  end subroutine

  subroutine test_passing_all_on()
    type(cp2k_matrix) :: root
    real(dp) :: mu, dot
    call expect(.not. purifies(p, h, s, occupied, mu, unit=-99), 'the density matrix')
    call expect(abs(mu + 99) < eps, 'the last argument')
    call expect(.not. finds_roots(root, z, s), 'the roots')
    call cp2k_dot(h, s, dot)
    call expect(abs(dot + 1) < eps, 'the dot product')
    call dbcsr_multiply('N', 'N', 1.0_dp, h%dbcsr, s%dbcsr, 0.0_dp, p%dbcsr)
    call expect(maxval(abs(dense(p) - matmul(h_values, s_values))) < eps, 'a product')
  end subroutine
end program
