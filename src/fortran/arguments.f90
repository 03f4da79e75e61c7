! Scalars, operations and ranges, as Fortran gives them and as C takes them.
module salvo_arguments
  use salvo_c_types
  use salvo_errors
  implicit none
  private
  public :: salvo_range, OP_LETTERS, took_scalar, op_for_c, op_problem, conclude_ops, range_for_c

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

  ! An unknown letter becomes an operation that C refuses, so that the other ranks fail too.
  pure integer(c_int) function op_for_c(letter)
    character, intent(in) :: letter
    op_for_c = max(index(OP_LETTERS, letter), index('ntrc', letter)) - 1
  end function

  function op_problem(letters) result(problem)
    character(*), intent(in) :: letters
    character(PROBLEM_LENGTH) :: problem
    integer :: i
    problem = ''
    i = verify(letters, OP_LETTERS//'ntrc')
    if (i > 0) problem = '"'//letters(i:i)//'" is not an operation: N, T, C or R'
  end function

  ! As `conclude`, for a call with those operations.
  subroutine conclude_ops(letters, status, stat)
    character(*), intent(in) :: letters
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    if (op_problem(letters) == '') then
      call conclude(status, stat)
    else
      call refuse(op_problem(letters), stat)
    end if
  end subroutine

  pure type(c_range) function range_for_c(range)
    type(salvo_range), intent(in) :: range
    range_for_c = c_range(range%first - 1, max(range%last, range%first - 1))
  end function
end module
