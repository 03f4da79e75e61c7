! What insides_open.f90 does, for a DBCSR that is installed with dbcsr_api.mod alone.
module salvo_dbcsr_insides
  use, intrinsic :: iso_c_binding
  use dbcsr_api
  use salvo_dbcsr_foreign
  implicit none
  private
  public :: list_blocks, may_share_data

contains

  integer(c_int) function list_blocks(address, element_bytes, blocks) result(count) &
      bind(C, name='salvo_dbcsr_list_blocks')
    type(c_ptr), value :: address
    integer(c_size_t), value :: element_bytes
    type(listed_block), intent(out) :: blocks(*)
    type(dbcsr_type), pointer :: matrix
    type(dbcsr_iterator_type) :: iterator
    integer(c_intptr_t) :: values
    integer :: row, col, number, offset
    call c_f_pointer(address, matrix)
    values = values_of(matrix)
    call dbcsr_iterator_start(iterator, matrix, shared=.false., read_only=.true.)
    count = 0
    do while (count >= 0)
      if (.not. dbcsr_iterator_blocks_left(iterator)) exit
      call dbcsr_iterator_next_block(iterator, row, col, number, blk_p=offset)
      blocks(count + 1) = listed_block(row - 1, col - 1, values + (offset - 1)*element_bytes)
      count = merge(count + 1, -1, offset > 0)
    end do
    call dbcsr_iterator_stop(iterator)
  end function

  logical(c_bool) function may_share_data(address) bind(C, name='salvo_dbcsr_may_share_data')
    type(c_ptr), value :: address
    may_share_data = logical(c_associated(address), c_bool)
  end function
end module
