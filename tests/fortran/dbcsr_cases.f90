! Random shapes, distributions and options for DBCSR matrices.
module dbcsr_cases
  use basics, only: dp, pick
  use dbcsr_api
  use mpi
  implicit none
  private
  public :: axis, case_options, data_types, rank, calls, fewest_blocks, has_empty_blocks
  public :: use_ranks, any_of, random_axis, random_options, create, release

  type :: axis
    integer, pointer, contiguous :: sizes(:), row_owners(:), col_owners(:)
  end type

  ! What is not allocated is an absent argument.
  type :: case_options
    integer, allocatable :: first_row, last_row, first_column, last_column, first_k, last_k
    logical, allocatable :: retain_sparsity
    real(dp), allocatable :: filter_eps
  end type

  integer, parameter :: data_types(4) = [dbcsr_type_real_4, dbcsr_type_real_8, &
                                         dbcsr_type_complex_4, dbcsr_type_complex_8]
  integer, protected :: rank
  integer :: calls = 0 ! of the adapter
  integer :: fewest_blocks = 2 ! along an axis
  logical :: has_empty_blocks = .false.
  integer :: grid, places(2)

contains

  subroutine use_ranks(comm)
    integer, intent(in) :: comm
    integer :: ranks, error
    call MPI_Comm_size(comm, ranks, error)
    places = 0
    call MPI_Dims_create(ranks, 2, places, error)
    call MPI_Cart_create(comm, 2, places, [.true., .true.], .false., grid, error)
    call MPI_Comm_rank(grid, rank, error)
  end subroutine

  character function any_of(letters)
    character(*), intent(in) :: letters
    integer :: i
    i = pick(len(letters))
    any_of = letters(i:i)
  end function

  type(axis) function random_axis() result(new)
    integer :: i, count
    count = fewest_blocks - 1 + pick(8)
    allocate (new%sizes(count), new%row_owners(count), new%col_owners(count))
    do i = 1, count
      new%sizes(i) = pick(5)
      if (has_empty_blocks .and. i > 2) new%sizes(i) = pick(3) - 1
      new%row_owners(i) = pick(places(1)) - 1
      new%col_owners(i) = pick(places(2)) - 1
    end do
  end function

  ! The last row stays short of the edge, where DBCSR would drop what lies outside the limits.
  type(case_options) function random_options(m, n, k) result(options)
    type(axis), intent(in) :: m, n, k
    select case (pick(5))
    case (1)
      options%last_row = pick(sum(m%sizes) - 1)
      options%first_row = pick(options%last_row)
      options%last_column = pick(sum(n%sizes))
      options%first_column = pick(options%last_column)
    case (2)
      options%last_k = pick(sum(k%sizes))
      options%first_k = pick(options%last_k)
      options%last_column = 0
    case (3)
      options%retain_sparsity = .true.
    end select
    if (pick(3) == 1) options%filter_eps = (pick(2) - 1)*1e-12_dp
  end function

  subroutine create(matrix, rows, cols, symmetry, data_type)
    type(dbcsr_type), intent(out) :: matrix
    type(axis), intent(inout) :: rows, cols
    character, intent(in) :: symmetry
    integer, intent(in) :: data_type
    type(dbcsr_distribution_type) :: distribution
    call dbcsr_distribution_new(distribution, group=grid, row_dist=rows%row_owners, &
                                col_dist=cols%col_owners)
    call dbcsr_create(matrix, 'matrix', distribution, symmetry, rows%sizes, cols%sizes, &
                      data_type=data_type)
    call dbcsr_distribution_release(distribution)
  end subroutine

  subroutine release(a, b, c)
    type(dbcsr_type), intent(inout) :: a, b, c
    call dbcsr_release(a)
    call dbcsr_release(b)
    call dbcsr_release(c)
  end subroutine
end module
