! Implements salvo_cp2k_print of host.h.
subroutine salvo_cp2k_print(unit, text, length) bind(C)
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int), value :: unit
  integer(c_size_t), value :: length
  character(kind=c_char), intent(in) :: text(length)
  write (unit, '(*(a))') text
  flush (unit)
end subroutine
