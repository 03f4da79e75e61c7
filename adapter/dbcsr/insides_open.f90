! Reads DBCSR's index, and its count of the matrices that hold a data area, for foreign.h. Both lie in
! a type that dbcsr_api wraps and hides. A tensor has a component of that type in the open, so the
! compiler finds them, in any version's layout.
module salvo_dbcsr_insides
  use, intrinsic :: iso_c_binding
  use dbcsr_api, only: dbcsr_type
  use dbcsr_tensor_api, only: dbcsr_t_type
  use salvo_dbcsr_foreign
  implicit none
  private
  public :: list_blocks, may_share_data

  type(dbcsr_t_type), save :: tensor

contains

  ! Gives the tensor a view of the matrix.
  subroutine open_up(address, matrix)
    type(c_ptr), intent(in) :: address
    type(dbcsr_type), pointer, intent(out) :: matrix
    call c_f_pointer(address, matrix)
    if (.not. associated(tensor%matrix_rep)) allocate (tensor%matrix_rep)
    tensor%matrix_rep%matrix = transfer(matrix, tensor%matrix_rep%matrix)
  end subroutine

  integer(c_int) function list_blocks(address, element_bytes, blocks) result(count) &
      bind(C, name='salvo_dbcsr_list_blocks')
    type(c_ptr), value :: address
    integer(c_size_t), value :: element_bytes
    type(listed_block), intent(out) :: blocks(*)
    type(dbcsr_type), pointer :: matrix
    call open_up(address, matrix)
    associate (inner => tensor%matrix_rep%matrix)
      count = 0
      if (inner%nblks > 0) count = listed(inner%row_p(:inner%nblkrows_total + 1), inner%col_i, &
                                          inner%blk_p, values_of(matrix))
    end associate

  contains

    ! An offset of 0 marks a block that was deleted.
    integer function listed(row_starts, cols, offsets, values)
      integer, intent(in) :: row_starts(0:), cols(:), offsets(:)
      integer(c_intptr_t), value :: values
      integer :: row, i
      listed = 0
      do row = 0, ubound(row_starts, 1) - 1
        do i = row_starts(row) + 1, row_starts(row + 1)
          if (offsets(i) < 0) listed = -1
          if (offsets(i) < 0) return
          if (offsets(i) == 0) cycle
          listed = listed + 1
          blocks(listed) = listed_block(row, cols(i) - 1, values + (offsets(i) - 1)*element_bytes)
        end do
      end do
    end function
  end function

  logical(c_bool) function may_share_data(address) bind(C, name='salvo_dbcsr_may_share_data')
    type(c_ptr), value :: address
    type(dbcsr_type), pointer :: matrix
    call open_up(address, matrix)
    may_share_data = .true.
    associate (area => tensor%matrix_rep%matrix%data_area)
      if (associated(area%d)) may_share_data = logical(area%d%refcount /= 1, c_bool)
    end associate
  end function
end module
