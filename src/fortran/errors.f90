! How a call ends: as with `allocate`, a failure is returned in `stat`, and without one it stops the
! program.
module salvo_errors
  use, intrinsic :: iso_fortran_env, only: error_unit
  use salvo_c_functions
  use salvo_constants
  use salvo_strings
  implicit none
  private
  public :: salvo_error_message, PROBLEM_LENGTH, conclude, succeeded, fail, refuse, agreed

  ! A `problem` is what this layer finds wrong with a call's arguments, and blank if nothing is.
  integer, parameter :: PROBLEM_LENGTH = 512

  interface
    pure integer(c_size_t) function message_length() bind(C, name='salvo_fortran_message_length')
      import
    end function

    subroutine get_message(text) bind(C, name='salvo_fortran_get_message')
      import
      character(kind=c_char), intent(out) :: text(*)
    end subroutine

    subroutine set_message(text, length) bind(C, name='salvo_fortran_set_message')
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end subroutine
  end interface

contains

  function salvo_error_message() result(text)
    character(message_length()) :: text
    call get_message(text)
  end function

  subroutine fail(status, cause, stat)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: cause
    integer, intent(out), optional :: stat
    if (.not. present(stat)) then
      write (error_unit, '(2a)') 'salvo: ', trim(cause)
      flush (error_unit)
      error stop 1
    end if
    call set_message(cause, len_trim(cause, c_size_t))
    stat = status
  end subroutine

  ! Passes on a C function's status.
  subroutine conclude(status, stat)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    if (status /= SALVO_SUCCESS) then
      call fail(status, from_c(c_error_message()), stat)
    else if (present(stat)) then
      stat = SALVO_SUCCESS
    end if
  end subroutine

  logical function succeeded(status, stat)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    call conclude(status, stat)
    succeeded = status == SALVO_SUCCESS
  end function

  subroutine refuse(problem, stat)
    character(*), intent(in) :: problem
    integer, intent(out), optional :: stat
    call fail(SALVO_ERROR_ARGUMENT, problem, stat)
  end subroutine

  ! Refuses a collective call on all ranks if any rank has a problem.
  logical function agreed(grid, problem, stat, category)
    type(c_ptr), intent(in) :: grid
    character(*), intent(in) :: problem
    integer, intent(out), optional :: stat
    integer(c_int), intent(in), optional :: category ! SALVO_ERROR_ARGUMENT by default
    integer(c_int) :: status
    status = SALVO_ERROR_ARGUMENT
    if (present(category)) status = category
    if (problem == '') status = SALVO_SUCCESS
    agreed = succeeded(c_grid_agree(grid, status, to_c(problem)), stat)
  end function
end module
