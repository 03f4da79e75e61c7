! Text to and from C. No result has a deferred length: gfortran keeps that in a static variable,
! which threads would share.
module salvo_strings
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: from_c, to_c, hold_for_c, decimal

  interface
    pure integer(c_size_t) function strlen(text) bind(C)
      import
      type(c_ptr), value, intent(in) :: text
    end function
  end interface

contains

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(strlen(address)) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [len(text)])
    text = transfer(letters, text)
  end function

  ! Without the trailing blanks.
  pure function to_c(text) result(terminated)
    character(*), intent(in) :: text
    character(len_trim(text) + 1) :: terminated
    terminated = trim(text)//c_null_char
  end function

  ! Points `address` at a copy of the text, which lasts as long as `copy`.
  subroutine hold_for_c(text, copy, address)
    character(*), intent(in) :: text
    character(kind=c_char), allocatable, target, intent(out) :: copy(:)
    type(c_ptr), intent(out) :: address
    copy = transfer(to_c(text), [c_null_char])
    address = c_loc(copy)
  end subroutine

  pure function padded(number) result(text)
    integer(c_int64_t), intent(in) :: number
    character(20) :: text
    write (text, '(i0)') number
  end function

  pure function decimal(number) result(text)
    integer(c_int64_t), intent(in) :: number
    character(len_trim(padded(number))) :: text
    text = padded(number)
  end function
end module
