! Scalars, operations and ranges, as Fortran gives them and as C takes them.
module salvo_arguments
  use salvo_c_types
  use salvo_errors
  implicit none
  private
  public :: salvo_range, OP_LETTERS, took_scalar, took_op, range_for_c

  ! The elements first to last, counted from 1. It is empty if last < first.
  type :: salvo_range
    integer(c_int64_t) :: first, last
  end type

  ! In the order of salvo_op's values.
  character(*), parameter :: OP_LETTERS = 'NTRC'

contains

  logical function took_scalar(name, given, scalar, stat)
    character(*), intent(in) :: name
    class(*), intent(in) :: given
    type(c_scalar), intent(out) :: scalar
    integer, intent(out), optional :: stat
    took_scalar = .true.
    select type (given)
    type is (integer(c_int32_t))
      scalar = c_scalar(real(given, c_double), 0)
    type is (integer(c_int64_t))
      scalar = c_scalar(real(given, c_double), 0)
    type is (real(c_float))
      scalar = c_scalar(real(given, c_double), 0)
    type is (real(c_double))
      scalar = c_scalar(given, 0)
    type is (complex(c_float))
      scalar = c_scalar(real(given, c_double), real(aimag(given), c_double))
    type is (complex(c_double))
      scalar = c_scalar(real(given), aimag(given))
    class default
      took_scalar = .false.
      call refuse(name//' is not an integer, real or complex of 32 or 64 bits', stat)
    end select
  end function

  logical function took_op(letter, op, stat)
    character, intent(in) :: letter
    integer(c_int), intent(out) :: op
    integer, intent(out), optional :: stat
    op = max(index(OP_LETTERS, letter), index('ntrc', letter)) - 1
    took_op = op >= 0
    if (.not. took_op) call refuse('"'//letter//'" is not an operation: N, T, C or R', stat)
  end function

  pure type(c_range) function range_for_c(range)
    type(salvo_range), intent(in) :: range
    range_for_c = c_range(range%first - 1, max(range%last, range%first - 1))
  end function
end module
