! Grids and distributions. Ranks and places in a grid count from 0, as in MPI and BLACS.
module salvo_distributions
  use salvo_c_functions
  use salvo_contexts
  use salvo_errors
  use salvo_strings
  implicit none
  private
  public :: salvo_grid, salvo_grid_info, salvo_distribution, salvo_distribution_info
  public :: salvo_grid_create, salvo_grid_destroy, salvo_grid_get_info, salvo_grid_agree
  public :: salvo_distribution_create, salvo_distribution_destroy, salvo_distribution_get_info

  type :: salvo_grid
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: salvo_distribution
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: salvo_grid_info
    integer :: rows, cols, my_row, my_col
  end type

  type :: salvo_distribution_info
    type(salvo_grid) :: grid
    integer(c_int64_t) :: rows, cols
    integer :: block_rows, block_cols
    integer, allocatable :: row_sizes(:), col_sizes(:), row_owners(:), col_owners(:)
  end type

contains

  ! `ranks` has the rank at each row and column, and so gives the grid's shape too.
  subroutine salvo_grid_create(context, grid, rows, cols, ranks, stat)
    type(salvo_context), intent(in) :: context
    type(salvo_grid), intent(out) :: grid
    integer, intent(in), optional :: rows, cols, ranks(:, :)
    integer, intent(out), optional :: stat
    integer(c_int) :: wanted(2), status
    wanted = 0
    if (present(rows)) wanted(1) = rows
    if (present(cols)) wanted(2) = cols
    if (.not. present(ranks)) then
      call conclude(c_grid_create(context%handle, wanted(1), wanted(2), grid=grid%handle), stat)
    else if (size(ranks) > 0 .and. all(wanted == 0 .or. wanted == shape(ranks))) then
      call conclude(c_grid_create(context%handle, size(ranks, 1), size(ranks, 2), &
                                  [transpose(ranks)], grid%handle), stat)
    else
      ! The other ranks are in this call, and an impossible shape makes it fail for them too.
      status = c_grid_create(context%handle, -1, -1, grid=grid%handle)
      call refuse('`ranks` is '//decimal(size(ranks, 1, c_int64_t))//' x ' &
                  //decimal(size(ranks, 2, c_int64_t))//', which is not the grid''s shape', stat)
    end if
  end subroutine

  subroutine salvo_grid_destroy(grid)
    type(salvo_grid), intent(inout) :: grid
    call c_grid_destroy(grid%handle)
    grid%handle = c_null_ptr
  end subroutine

  subroutine salvo_grid_get_info(grid, info, stat)
    type(salvo_grid), intent(in) :: grid
    type(salvo_grid_info), intent(out) :: info
    integer, intent(out), optional :: stat
    type(c_grid_info) :: c
    if (.not. succeeded(c_grid_get_info(grid%handle, c), stat)) return
    info = salvo_grid_info(c%rows, c%cols, c%my_row, c%my_col)
  end subroutine

  subroutine salvo_grid_agree(grid, status, cause, stat)
    type(salvo_grid), intent(in) :: grid
    integer, intent(in) :: status
    character(*), intent(in), optional :: cause
    integer, intent(out), optional :: stat
    if (present(cause)) then
      call conclude(c_grid_agree(grid%handle, status, to_c(cause)), stat)
    else
      call conclude(c_grid_agree(grid%handle, status, to_c(salvo_error_message())), stat)
    end if
  end subroutine

  subroutine check_owners(axis, sizes, owners, problem)
    character(*), intent(in) :: axis
    integer, intent(in) :: sizes(:)
    integer, intent(in), optional :: owners(:)
    character(*), intent(inout) :: problem
    if (.not. present(owners)) return
    if (size(owners) == size(sizes)) return
    problem = 'there are '//decimal(size(owners, kind=c_int64_t))//' owners for ' &
              //decimal(size(sizes, kind=c_int64_t))//' block '//axis
  end subroutine

  subroutine salvo_distribution_create(grid, row_sizes, col_sizes, distribution, row_owners, &
                                       col_owners, stat)
    type(salvo_grid), intent(in) :: grid
    integer, intent(in) :: row_sizes(:), col_sizes(:)
    type(salvo_distribution), intent(out) :: distribution
    integer, intent(in), optional :: row_owners(:), col_owners(:)
    integer, intent(out), optional :: stat
    character(PROBLEM_LENGTH) :: problem
    problem = ''
    call check_owners('rows', row_sizes, row_owners, problem)
    call check_owners('columns', col_sizes, col_owners, problem)
    if (.not. agreed(grid%handle, problem, stat)) return
    call conclude(c_distribution_create(grid%handle, size(row_sizes, kind=c_int64_t), &
                                        size(col_sizes, kind=c_int64_t), row_sizes, col_sizes, &
                                        row_owners, col_owners, distribution%handle), stat)
  end subroutine

  subroutine salvo_distribution_destroy(distribution)
    type(salvo_distribution), intent(inout) :: distribution
    call c_distribution_destroy(distribution%handle)
    distribution%handle = c_null_ptr
  end subroutine

  function copy_of(address, count) result(copy)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: count
    integer, allocatable :: copy(:)
    integer(c_int32_t), pointer :: original(:)
    allocate (copy(count))
    if (count == 0) return
    call c_f_pointer(address, original, [count])
    copy(:) = original
  end function

  subroutine salvo_distribution_get_info(distribution, info, stat)
    type(salvo_distribution), intent(in) :: distribution
    type(salvo_distribution_info), intent(out) :: info
    integer, intent(out), optional :: stat
    type(c_distribution_info) :: c
    if (.not. succeeded(c_distribution_get_info(distribution%handle, c), stat)) return
    info%grid%handle = c%grid
    info%rows = c%rows
    info%cols = c%cols
    info%block_rows = int(c%block_rows)
    info%block_cols = int(c%block_cols)
    info%row_sizes = copy_of(c%row_sizes, info%block_rows)
    info%col_sizes = copy_of(c%col_sizes, info%block_cols)
    info%row_owners = copy_of(c%row_owners, info%block_rows)
    info%col_owners = copy_of(c%col_owners, info%block_cols)
  end subroutine
end module
