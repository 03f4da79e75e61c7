! test_adapter [brief]: the adapter against DBCSR. adapter.sh reads what rank 0 prints.
program test_adapter
  use, intrinsic :: iso_c_binding, only: c_loc
  use dbcsr_api
  use dbcsr_cases
  use mpi
  use salvo, only: SALVO_DOUBLE
  use salvo_dbcsr
  use salvo_dbcsr_request
  use salvo_dbcsr_insides
  use support, only: c_int64_t, dp, expect
  use test_products
  implicit none
  integer :: provided, half, world_rank, ranks, error

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, world_rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call dbcsr_init_lib(MPI_COMM_WORLD)

  call use_ranks(MPI_COMM_WORLD)
  if (command_argument_count() == 0) then
    call test_everything()
  else
    call compare_double(6)
    call salvo_dbcsr_finalize()
    if (world_rank == 0) print '(a)', 'finalized'
  end if
  call dbcsr_finalize_lib()
  call MPI_Finalize(error)

contains

  subroutine test_everything()
    call compare_float(8)
    call compare_double(30)
    ! The same ranks in a new communicator share a context and a tally.
    call use_ranks(MPI_COMM_WORLD)
    call compare_complex_float(8)
    call compare_complex_double(8)
    ! Enough blocks for the adapter to copy them in threads.
    fewest_blocks = 60
    if (ranks == 1) call compare_double(2)
    fewest_blocks = 2
    has_empty_blocks = .true.
    call compare_double(8)
    has_empty_blocks = .false.
    call test_flop_and_filter()
    call test_shallow_copies()
    call test_sharing()
    call test_passing_on()
    call test_declining()
    if (world_rank == 0) print '(a, i0)', 'calls for salvo: ', calls

    call MPI_Comm_split(MPI_COMM_WORLD, mod(world_rank, 2), -world_rank, half, error)
    call use_ranks(half)
    calls = 0
    call compare_double(2)
    if (world_rank == 0) print '(a, i0)', 'calls in a half: ', calls
  end subroutine

  subroutine make_ones(matrix, m)
    type(dbcsr_type), intent(out) :: matrix
    type(axis), intent(inout) :: m
    call create(matrix, m, m, 'N', dbcsr_type_real_8)
    call dbcsr_reserve_all_blocks(matrix)
    call dbcsr_set(matrix, 1.0_dp)
  end subroutine

  subroutine test_flop_and_filter()
    type(axis) :: m
    type(dbcsr_type) :: a, c, wanted
    integer(c_int64_t) :: ours, theirs
    m = random_axis()
    call make_ones(a, m)
    call make_ones(c, m)
    call make_ones(wanted, m)
    call dbcsr_multiply('N', 'N', 1.0_dp, a, a, 0.0_dp, wanted, flop=theirs)
    call salvo_dbcsr_multiply('n', 't', 1.0_dp, c, c, 0.0_dp, c, flop=ours)
    call expect(ours == theirs .and. ours > 0, 'flop')
    call expect(abs(dbcsr_checksum(c) - dbcsr_checksum(wanted)) < 1e-9_dp, 'in place')
    call salvo_dbcsr_multiply('N', 'N', 1.0_dp, a, a, 0.0_dp, c, filter_eps=1e6_dp)
    call expect(dbcsr_get_num_blocks(c) == 0, 'filter')
    calls = calls + 2
    call release(a, c, wanted)
  end subroutine

  subroutine test_shallow_copies()
    type(axis) :: m
    type(dbcsr_type) :: a, c, old
    real(dp) :: before
    integer :: i
    m = random_axis()
    call make_ones(a, m)
    do i = 1, 3
      call make_ones(c, m)
      if (i /= 2) call dbcsr_copy(old, c, shallow_data=.true.)
      if (i == 2) call dbcsr_transposed(old, c, shallow_data_copy=.true., transpose_data=.false., &
                                        transpose_distribution=.false.)
      before = dbcsr_checksum(c)
      if (i < 3) call salvo_dbcsr_multiply('N', 'N', 2.0_dp, a, a, 0.0_dp, c)
      if (i == 3) call salvo_dbcsr_multiply('N', 'N', 2.0_dp, a, a, 0.0_dp, old)
      call expect(abs(min(dbcsr_checksum(old), dbcsr_checksum(c)) - before) < 1e-9_dp .and. &
                  max(dbcsr_checksum(old), dbcsr_checksum(c)) > before, 'a shallow copy')
      call dbcsr_release(old)
      call dbcsr_release(c)
    end do
    calls = calls + 3
    call dbcsr_release(a)
  end subroutine

  ! The adapter's speed rests on knowing when C has no shallow copy. The last one is on one rank only.
  subroutine test_sharing()
    type(axis) :: m
    type(dbcsr_type), target :: a, c, old
    real(dp), pointer :: values(:)
    m = random_axis()
    call make_ones(a, m)
    call make_ones(c, m)
    call expect(logical(.not. may_share_data(c_loc(c))), 'a matrix without a copy')
    call dbcsr_copy(old, c, shallow_data=.true.)
    call expect(logical(may_share_data(c_loc(c))), 'a matrix with a copy')
    if (rank > 0) call dbcsr_release(old)
    call salvo_dbcsr_multiply('N', 'N', 2.0_dp, a, a, 0.5_dp, c, filter_eps=1e-12_dp)
    calls = calls + 1
    call expect(logical(.not. may_share_data(c_loc(c))), 'a matrix that has left its copy')
    if (rank == 0) then
      values => dbcsr_get_data_p(old, 0.0_dp)
      call expect(all(abs(values(:dbcsr_get_data_size(old)) - 0.5_dp) < 1e-15_dp), 'a copy on one rank')
      call dbcsr_release(old)
    end if
    call dbcsr_release(a)
    call dbcsr_release(c)
  end subroutine

  ! One call for each of three reasons.
  subroutine test_passing_on()
    type(axis) :: m
    type(dbcsr_type) :: a, c, wanted, flipped
    m = random_axis()
    call make_ones(a, m)
    call make_ones(c, m)
    call make_ones(wanted, m)
    call dbcsr_multiply('N', 'N', 2.0_dp, a, a, 0.0_dp, wanted, first_row=2)
    call salvo_dbcsr_multiply('N', 'N', 2.0_dp, a, a, 0.0_dp, c, first_row=2)
    call expect(abs(dbcsr_checksum(c) - dbcsr_checksum(wanted)) < 1e-9_dp, 'limits')
    ! salvo refuses a range that ends before it begins.
    call dbcsr_multiply('N', 'N', 1.0_dp, a, a, 3.0_dp, wanted, first_k=sum(m%sizes), last_k=1)
    call salvo_dbcsr_multiply('N', 'N', 1.0_dp, a, a, 3.0_dp, c, first_k=sum(m%sizes), last_k=1)
    call expect(abs(dbcsr_checksum(c) - dbcsr_checksum(wanted)) < 1e-9_dp, 'a refusal')
    call dbcsr_transposed(flipped, a, transpose_data=.false., transpose_distribution=.false.)
    call dbcsr_multiply('N', 'N', 1.0_dp, flipped, a, 0.0_dp, wanted)
    call salvo_dbcsr_multiply('N', 'N', 1.0_dp, flipped, a, 0.0_dp, c)
    call expect(abs(dbcsr_checksum(c) - dbcsr_checksum(wanted)) < 1e-9_dp, 'transposed blocks')
    call dbcsr_release(flipped)
    call release(a, c, wanted)
  end subroutine

  subroutine expect_declined(a, c, what)
    type(dbcsr_type), intent(inout) :: a, c
    character(*), intent(in) :: what
    real(dp) :: before
    before = dbcsr_checksum(c)
    call expect(.not. done_by_salvo(SALVO_DOUBLE, 'N', 'N', (2.0_dp, 0.0_dp), a, a, &
                                    (0.0_dp, 0.0_dp), c), what)
    call expect(abs(dbcsr_checksum(c) - before) < 1e-9_dp .and. before > 0, what//': C is kept')
    call dbcsr_release(a)
  end subroutine

  ! The other three reasons. What DBCSR makes of such calls is its own affair, so they stop short
  ! of it.
  subroutine test_declining()
    type(axis) :: m
    type(dbcsr_type) :: a, c
    integer :: owner, reversed
    m = random_axis()
    call make_ones(c, m)
    call create(a, m, m, 'N', dbcsr_type_real_4)
    call dbcsr_finalize(a)
    call expect_declined(a, c, 'mixed types')

    ! Only one rank has a block that waits.
    call create(a, m, m, 'N', dbcsr_type_real_8)
    call dbcsr_finalize(a)
    call dbcsr_get_stored_coordinates(a, 1, 1, owner)
    if (owner == rank) &
      call dbcsr_put_block(a, 1, 1, reshape([1.0_dp], [m%sizes(1), m%sizes(1)], pad=[1.0_dp]))
    call expect_declined(a, c, 'an unfinalized matrix')

    if (ranks > 1) then
      call MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, reversed, error)
      call use_ranks(reversed)
      call make_ones(a, m)
      call expect_declined(a, c, 'ranks in another order')
    end if
    call dbcsr_release(c)
  end subroutine
end program
