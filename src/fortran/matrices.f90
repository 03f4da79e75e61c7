! A matrix's life cycle, and the part of the access to its blocks that does not depend on the type.
module salvo_matrices
  use salvo_arguments
  use salvo_c_functions
  use salvo_checks
  use salvo_constants
  use salvo_distributions
  use salvo_errors
  use salvo_strings
  implicit none
  private
  public :: salvo_matrix, salvo_matrix_info, salvo_block
  public :: salvo_matrix_create, salvo_matrix_create_like, salvo_matrix_destroy, salvo_matrix_clear
  public :: salvo_matrix_get_info, salvo_matrix_place, salvo_matrix_block_owner
  public :: salvo_matrix_reserve_block, salvo_matrix_assemble, salvo_matrix_trust_symmetry
  public :: salvo_matrix_list_blocks, find_by_position, find_by_index

  type :: salvo_matrix
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: salvo_matrix_info
    type(salvo_distribution) :: distribution
    integer :: type, symmetry
    integer(c_int64_t) :: local_blocks, local_elements
    character(:), allocatable :: name
  end type

  type :: salvo_block
    integer :: row, col
    integer(c_int64_t) :: first_row, first_col
    integer :: rows, cols
    character :: op
    logical :: negated
  end type

contains

  subroutine salvo_matrix_create(distribution, matrix, name, type, symmetry, stat)
    type(salvo_distribution), intent(in) :: distribution
    type(salvo_matrix), intent(out) :: matrix
    character(*), intent(in), optional :: name
    integer, intent(in), optional :: type, symmetry
    integer, intent(out), optional :: stat
    character(kind=c_char), allocatable, target :: name_copy(:)
    type(c_ptr) :: c_name
    integer(c_int) :: c_type, c_symmetry
    c_name = c_null_ptr
    c_type = SALVO_DOUBLE
    c_symmetry = SALVO_GENERAL
    if (present(name)) call hold_for_c(name, name_copy, c_name)
    if (present(type)) c_type = type
    if (present(symmetry)) c_symmetry = symmetry
    call conclude(c_matrix_create(distribution%handle, c_name, c_type, c_symmetry, matrix%handle), &
                  stat)
  end subroutine

  subroutine salvo_matrix_create_like(model, matrix, name, stat)
    type(salvo_matrix), intent(in) :: model
    type(salvo_matrix), intent(out) :: matrix
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(kind=c_char), allocatable, target :: name_copy(:)
    type(c_ptr) :: c_name
    c_name = c_null_ptr
    if (present(name)) call hold_for_c(name, name_copy, c_name)
    call conclude(c_matrix_create_like(model%handle, c_name, matrix%handle), stat)
  end subroutine

  subroutine salvo_matrix_destroy(matrix)
    type(salvo_matrix), intent(inout) :: matrix
    call c_matrix_destroy(matrix%handle)
    matrix%handle = c_null_ptr
  end subroutine

  subroutine salvo_matrix_clear(matrix, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(out), optional :: stat
    call conclude(c_matrix_clear(matrix%handle), stat)
  end subroutine

  subroutine salvo_matrix_get_info(matrix, info, stat)
    type(salvo_matrix), intent(in) :: matrix
    type(salvo_matrix_info), intent(out) :: info
    integer, intent(out), optional :: stat
    type(c_matrix_info) :: c
    if (.not. succeeded(c_matrix_get_info(matrix%handle, c), stat)) return
    info = salvo_matrix_info(salvo_distribution(c%distribution), c%type, c%symmetry, &
                             c%local_blocks, c%local_elements)
    info%name = from_c(c%name)
  end subroutine

  subroutine salvo_matrix_trust_symmetry(matrix, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(out), optional :: stat
    call conclude(c_matrix_trust_symmetry(matrix%handle), stat)
  end subroutine

  subroutine salvo_matrix_place(matrix, space, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(in) :: space
    integer, intent(out), optional :: stat
    call conclude(c_matrix_place(matrix%handle, space), stat)
  end subroutine

  subroutine salvo_matrix_block_owner(matrix, row, col, rank, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(in) :: row, col
    integer, intent(out) :: rank
    integer, intent(out), optional :: stat
    type(description) :: its
    if (.not. described(matrix%handle, its, stat)) return
    if (.not. is_position(its, row, col, stat)) return
    call conclude(c_matrix_block_owner(matrix%handle, row - 1_c_int64_t, col - 1_c_int64_t, rank), &
                  stat)
  end subroutine

  subroutine salvo_matrix_reserve_block(matrix, row, col, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(in) :: row, col
    integer, intent(out), optional :: stat
    type(description) :: its
    if (.not. described(matrix%handle, its, stat)) return
    if (.not. is_position(its, row, col, stat)) return
    call conclude(c_matrix_reserve_block(matrix%handle, row - 1_c_int64_t, col - 1_c_int64_t), stat)
  end subroutine

  subroutine salvo_matrix_assemble(matrix, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(out), optional :: stat
    call conclude(c_matrix_assemble(matrix%handle), stat)
  end subroutine

  subroutine salvo_matrix_list_blocks(matrix, rows, cols, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, allocatable, intent(out) :: rows(:), cols(:)
    integer, intent(out), optional :: stat
    type(c_matrix_info) :: info
    type(c_listed_block), allocatable :: blocks(:)
    integer :: failure
    if (.not. succeeded(c_matrix_get_info(matrix%handle, info), stat)) return
    associate (count => info%local_blocks)
      allocate (blocks(count), rows(count), cols(count), stat=failure)
      if (failure /= 0) then
        call fail(SALVO_ERROR_MEMORY, 'there is no memory for '//decimal(count)//' entries', stat)
      else if (succeeded(c_matrix_list_blocks(matrix%handle, count, blocks), stat)) then
        rows(:) = blocks%row + 1
        cols(:) = blocks%col + 1
      end if
    end associate
  end subroutine

  ! Nothing keeps a caller from writing through a Fortran pointer, so that is assumed by default.
  integer(c_int) function access_or_default(access)
    integer, intent(in), optional :: access
    access_or_default = SALVO_READ_WRITE
    if (present(access)) access_or_default = access
  end function

  subroutine unpack_block(c, address, extents, block)
    type(c_block), intent(in) :: c
    type(c_ptr), intent(out) :: address
    integer, intent(out) :: extents(2)
    type(salvo_block), intent(out), optional :: block
    address = c%values
    extents = [c%rows, c%cols]
    if (btest(c%op, 0)) extents = [c%cols, c%rows]
    if (.not. present(block)) return
    block = salvo_block(int(c%row) + 1, int(c%col) + 1, c%first_row + 1, c%first_col + 1, c%rows, &
                        c%cols, OP_LETTERS(c%op + 1:c%op + 1), c%negated /= 0)
  end subroutine

  ! These two give the stored values' address and extents, or a null address.
  subroutine find_by_position(matrix, row, col, type, address, extents, block, access, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(in) :: row, col
    integer(c_int), intent(in) :: type
    type(c_ptr), intent(out) :: address
    integer, intent(out) :: extents(2)
    type(salvo_block), intent(out), optional :: block
    integer, intent(in), optional :: access
    integer, intent(out), optional :: stat
    type(description) :: its
    type(c_block) :: c
    address = c_null_ptr
    if (.not. described_as(matrix%handle, type, its, stat)) return
    if (.not. is_position(its, row, col, stat)) return
    ! Which of a pair is stored depends on the grid, so a test on one rank would not show the slip.
    if (its%matrix%symmetry /= SALVO_GENERAL .and. row /= col .and. .not. present(block)) then
      call refuse('matrix "'//from_c(its%matrix%name)//'" may store the mirror image of a block: ' &
                  //'pass `block`, and heed its `op` and `negated`', stat)
    else if (succeeded(c_matrix_get_block(matrix%handle, row - 1_c_int64_t, col - 1_c_int64_t, &
                                          access_or_default(access), c), stat)) then
      call unpack_block(c, address, extents, block)
    end if
  end subroutine

  subroutine find_by_index(matrix, index, type, address, extents, block, access, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer(c_int64_t), intent(in) :: index
    integer(c_int), intent(in) :: type
    type(c_ptr), intent(out) :: address
    integer, intent(out) :: extents(2)
    type(salvo_block), intent(out), optional :: block
    integer, intent(in), optional :: access
    integer, intent(out), optional :: stat
    type(description) :: its
    type(c_block) :: c
    address = c_null_ptr
    if (.not. described_as(matrix%handle, type, its, stat)) return
    if (index < 1 .or. index > its%matrix%local_blocks) then
      call refuse('there is no block '//decimal(index)//' among this rank''s ' &
                  //decimal(its%matrix%local_blocks)//' of matrix "'//from_c(its%matrix%name) &
                  //'"', stat)
    else if (succeeded(c_matrix_block_at(matrix%handle, index - 1, access_or_default(access), c), &
                       stat)) then
      call unpack_block(c, address, extents, block)
    end if
  end subroutine
end module
