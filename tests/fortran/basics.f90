! Assertions, and numbers that are the same on every rank. It needs nothing of salvo.
module basics
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  integer, parameter :: dp = c_double
  integer(c_int64_t), private :: state = 1

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(2a)') 'FAILED: ', what
    error stop 1
  end subroutine

  ! Between 0 and 1.
  real(dp) function uniform()
    state = mod(48271*state, 2147483647_c_int64_t)
    uniform = real(state, dp)/2147483647
  end function

  ! From 1 to `count`.
  integer function pick(count)
    integer, intent(in) :: count
    pick = 1 + int(count*uniform())
  end function

  function random_values(rows, cols) result(values)
    integer, intent(in) :: rows, cols
    complex(dp) :: values(rows, cols)
    integer :: i, j
    do j = 1, cols
      do i = 1, rows
        values(i, j)%re = uniform() - 0.5_dp
        values(i, j)%im = uniform() - 0.5_dp
      end do
    end do
  end function

  ! Each block's first element, and then one past the last.
  function starts(sizes)
    integer, intent(in) :: sizes(:)
    integer :: starts(size(sizes) + 1), i
    starts = [(1 + sum(sizes(:i)), i=0, size(sizes))]
  end function
end module
