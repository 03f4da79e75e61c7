! Checks that an array's type and shape fit a matrix. C cannot, as it sees only an address.
! Positions are checked here too, so that the message counts from 1.
module salvo_checks
  use salvo_arguments
  use salvo_c_functions
  use salvo_constants
  use salvo_distributions
  use salvo_errors
  use salvo_strings
  implicit none
  private
  public :: description, described, described_as, is_position, is_block, agreed_on_array
  public :: agreed_on_layout, agreed_on_rows, starts_problem, agreed_on_allocation, agreed_on_list

  type :: description
    type(c_matrix_info) :: matrix
    type(c_distribution_info) :: distribution
  end type

  ! In the order of salvo_type's values.
  character(*), parameter :: TYPE_NAMES(4) = [character(15) :: 'real(real32)', 'real(real64)', &
                                              'complex(real32)', 'complex(real64)']

contains

  logical function described(matrix, its, stat)
    type(c_ptr), intent(in) :: matrix
    type(description), intent(out) :: its
    integer, intent(out), optional :: stat
    described = succeeded(c_matrix_get_info(matrix, its%matrix), stat)
    if (.not. described) return
    described = succeeded(c_distribution_get_info(its%matrix%distribution, its%distribution), stat)
  end function

  logical function is_position(its, row, col, stat)
    type(description), intent(in) :: its
    integer, intent(in) :: row, col
    integer, intent(out), optional :: stat
    associate (rows => its%distribution%block_rows, cols => its%distribution%block_cols)
      is_position = row >= 1 .and. row <= rows .and. col >= 1 .and. col <= cols
      if (is_position) return
      call refuse('block ('//decimal(int(row, c_int64_t))//', '//decimal(int(col, c_int64_t)) &
                  //') is outside matrix "'//from_c(its%matrix%name)//'" of '//decimal(rows) &
                  //' x '//decimal(cols)//' blocks', stat)
    end associate
  end function

  function type_problem(its, type) result(problem)
    type(description), intent(in) :: its
    integer(c_int), intent(in) :: type
    character(PROBLEM_LENGTH) :: problem
    problem = ''
    if (type == its%matrix%type) return
    problem = 'the array is '//trim(TYPE_NAMES(type))//', but matrix "'//from_c(its%matrix%name) &
              //'" is '//TYPE_NAMES(its%matrix%type)
  end function

  function shape_text(extents) result(text)
    integer(c_int64_t), intent(in) :: extents(:)
    character(64) :: text
    write (text, '(*(i0, :, " x "))') extents
  end function

  function shape_problem(its, found, wanted) result(problem)
    type(description), intent(in) :: its
    integer(c_int64_t), intent(in) :: found(:), wanted(:)
    character(PROBLEM_LENGTH) :: problem
    problem = 'the array has '//trim(shape_text(found))//' elements, but matrix "' &
              //from_c(its%matrix%name)//'" needs '//shape_text(wanted)
  end function

  ! As `described`, for a matrix that must have that type.
  logical function described_as(matrix, type, its, stat)
    type(c_ptr), intent(in) :: matrix
    integer(c_int), intent(in) :: type
    type(description), intent(out) :: its
    integer, intent(out), optional :: stat
    described_as = described(matrix, its, stat)
    if (.not. described_as) return
    described_as = type == its%matrix%type
    if (.not. described_as) call refuse(type_problem(its, type), stat)
  end function

  ! Whether an array can be that block of the matrix.
  logical function is_block(matrix, row, col, type, rows, cols, stat)
    type(c_ptr), intent(in) :: matrix
    integer, intent(in) :: row, col, rows, cols
    integer(c_int), intent(in) :: type
    integer, intent(out), optional :: stat
    type(description) :: its
    integer(c_int32_t), pointer :: row_sizes(:), col_sizes(:)
    is_block = .false.
    if (.not. described_as(matrix, type, its, stat)) return
    if (.not. is_position(its, row, col, stat)) return
    call c_f_pointer(its%distribution%row_sizes, row_sizes, [row])
    call c_f_pointer(its%distribution%col_sizes, col_sizes, [col])
    is_block = rows == row_sizes(row) .and. cols == col_sizes(col)
    if (is_block) return
    call refuse(trim(shape_problem(its, int([rows, cols], c_int64_t), &
                                   int([row_sizes(row), col_sizes(col)], c_int64_t))) &
                //' for block ('//decimal(int(row, c_int64_t))//', ' &
                //decimal(int(col, c_int64_t))//')', stat)
  end function

  ! Whether the extents `found` are the matrix's along `axes`: 1 for its rows, 2 for its columns.
  ! Every `agreed_on_` function is collective.
  logical function agreed_on_array(matrix, type, found, axes, stat, other_problem)
    type(c_ptr), intent(in) :: matrix
    integer(c_int), intent(in) :: type
    integer(c_int64_t), intent(in) :: found(:)
    integer, intent(in) :: axes(:)
    integer, intent(out), optional :: stat
    character(*), intent(in), optional :: other_problem
    type(description) :: its
    integer(c_int64_t) :: extents(2)
    character(PROBLEM_LENGTH) :: problem
    agreed_on_array = described(matrix, its, stat)
    if (.not. agreed_on_array) return
    extents = [its%distribution%rows, its%distribution%cols]
    problem = type_problem(its, type)
    if (any(found /= extents(axes))) problem = shape_problem(its, found, extents(axes))
    if (present(other_problem)) then
      if (other_problem /= '') problem = other_problem
    end if
    agreed_on_array = agreed(its%distribution%grid, problem, stat)
  end function

  ! As ScaLAPACK's NUMROC.
  elemental integer(c_int64_t) function local_extent(extent, edge, place, first_place, places)
    integer(c_int64_t), intent(in) :: extent
    integer, intent(in) :: edge, place, first_place, places
    integer(c_int64_t) :: round
    round = int(edge, c_int64_t)*places
    local_extent = extent/round*edge + min(int(edge, c_int64_t), max(0_c_int64_t, &
                   mod(extent, round) - int(edge, c_int64_t)*modulo(place - first_place, places)))
  end function

  ! Makes the layout from a ScaLAPACK descriptor, and checks that the local array holds its share.
  logical function agreed_on_layout(matrix, type, found, descriptor, grid, layout, stat)
    type(c_ptr), intent(in) :: matrix
    integer(c_int), intent(in) :: type
    integer(c_int64_t), intent(in) :: found(2)
    integer, intent(in) :: descriptor(9)
    type(salvo_grid), intent(in), optional :: grid
    type(c_block_cyclic), intent(out) :: layout
    integer, intent(out), optional :: stat
    type(description) :: its
    type(c_grid_info) :: places
    integer(c_int64_t) :: extents(2), share(2)
    character(PROBLEM_LENGTH) :: problem
    agreed_on_layout = .false.
    if (.not. described(matrix, its, stat)) return
    extents = [its%distribution%rows, its%distribution%cols]
    associate (given => descriptor(3:4), edges => descriptor(5:6), first => descriptor(7:8))
      layout = c_block_cyclic(0, edges(1), edges(2), first(1), first(2), 0, its%distribution%grid)
      if (present(grid)) layout%grid = grid%handle
      if (.not. succeeded(c_grid_get_info(layout%grid, places), stat)) return
      share = local_extent(extents, max(edges, 1), [places%my_row, places%my_col], first, &
                           [places%rows, places%cols])
      problem = type_problem(its, type)
      if (any(found < share) .and. all(share > 0)) problem = shape_problem(its, found, share)
      if (any(given /= extents)) problem = shape_problem(its, int(given, c_int64_t), extents)
    end associate
    layout%leading_dimension = max(found(1), share(1))
    agreed_on_layout = agreed(its%distribution%grid, problem, stat)
  end function

  ! Whether the range lies among the matrix's rows, and no other problem was found with them.
  logical function agreed_on_rows(matrix, type, rows, other_problem, stat)
    type(c_ptr), intent(in) :: matrix
    integer(c_int), intent(in) :: type
    type(salvo_range), intent(in) :: rows
    character(*), intent(in) :: other_problem
    integer, intent(out), optional :: stat
    type(description) :: its
    character(PROBLEM_LENGTH) :: problem
    agreed_on_rows = described(matrix, its, stat)
    if (.not. agreed_on_rows) return
    problem = type_problem(its, type)
    if (other_problem /= '') problem = other_problem
    if (rows%first < 1 .or. max(rows%last, rows%first - 1) > its%distribution%rows) &
      problem = 'rows '//decimal(rows%first)//' to '//decimal(rows%last)//' are not among the ' &
                //decimal(its%distribution%rows)//' of matrix "'//from_c(its%matrix%name)//'"'
    agreed_on_rows = agreed(its%distribution%grid, problem, stat)
  end function

  function starts_problem(rows, row_start, entries) result(problem)
    type(salvo_range), intent(in) :: rows
    integer(c_int64_t), intent(in) :: row_start(:), entries
    character(PROBLEM_LENGTH) :: problem
    integer(c_int64_t) :: starts
    starts = max(rows%last - rows%first + 2, 1_c_int64_t)
    problem = ''
    if (size(row_start, kind=c_int64_t) /= starts) then
      problem = '`row_start` has '//decimal(size(row_start, kind=c_int64_t)) &
                //' elements, but the rows need '//decimal(starts)
    else if (row_start(starts) > entries + 1) then
      problem = '`row_start` counts '//decimal(row_start(starts) - 1) &
                //' entries, but `cols` or `values` has only '//decimal(entries)
    end if
  end function

  ! Whether these are positions in the matrix, whose blocks have so many elements in all.
  logical function agreed_on_list(matrix, type, rows, cols, elements, row_sizes, col_sizes, stat)
    type(c_ptr), intent(in) :: matrix
    integer(c_int), intent(in) :: type
    integer, intent(in) :: rows(:), cols(:)
    integer(c_int64_t), intent(in) :: elements
    integer(c_int32_t), pointer, intent(out) :: row_sizes(:), col_sizes(:)
    integer, intent(out), optional :: stat
    type(description) :: its
    character(PROBLEM_LENGTH) :: problem
    integer(c_int64_t) :: i, needed
    integer :: refusal
    agreed_on_list = described(matrix, its, stat)
    if (.not. agreed_on_list) return
    call c_f_pointer(its%distribution%row_sizes, row_sizes, [its%distribution%block_rows])
    call c_f_pointer(its%distribution%col_sizes, col_sizes, [its%distribution%block_cols])
    problem = type_problem(its, type)
    if (size(rows, kind=c_int64_t) /= size(cols, kind=c_int64_t)) &
      problem = '`rows` and `cols` differ in size'
    needed = 0
    do i = 1, size(rows, kind=c_int64_t)
      if (problem /= '') exit
      if (is_position(its, rows(i), cols(i), refusal)) then
        needed = needed + int(row_sizes(rows(i)), c_int64_t)*col_sizes(cols(i))
      else
        problem = salvo_error_message()
      end if
    end do
    if (problem == '' .and. elements /= needed) problem = shape_problem(its, [elements], [needed])
    agreed_on_list = agreed(its%distribution%grid, problem, stat)
  end function

  ! `failure` is the `stat` of allocating that many entries.
  logical function agreed_on_allocation(matrix, failure, entries, stat)
    type(c_ptr), intent(in) :: matrix
    integer, intent(in) :: failure
    integer(c_int64_t), intent(in) :: entries
    integer, intent(out), optional :: stat
    type(description) :: its
    character(PROBLEM_LENGTH) :: problem
    agreed_on_allocation = described(matrix, its, stat)
    if (.not. agreed_on_allocation) return
    problem = ''
    if (failure /= 0) problem = 'there is no memory for '//decimal(entries)//' entries'
    agreed_on_allocation = agreed(its%distribution%grid, problem, stat, SALVO_ERROR_MEMORY)
  end function
end module
