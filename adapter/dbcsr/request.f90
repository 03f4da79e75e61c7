! Hands a call of dbcsr_multiply, of any type, to product.h.
module salvo_dbcsr_request
  use, intrinsic :: iso_c_binding
  use dbcsr_api, only: dbcsr_type
  implicit none
  private
  public :: done_by_salvo

  type, bind(C) :: request
    type(c_ptr) :: a, b, c
    integer(c_int) :: type
    character(kind=c_char) :: op_a, op_b
    complex(c_double) :: alpha, beta
    integer(c_int) :: first(3) = 0, last(3) = 0
    logical(c_bool) :: retain_sparsity = .false., has_filter = .false.
    real(c_double) :: eps = 0
  end type

  interface
    logical(c_bool) function try(this, flop) bind(C, name='salvo_dbcsr_try')
      import
      type(request), intent(inout) :: this
      integer(c_int64_t), intent(out), optional :: flop
    end function
  end interface

contains

  ! C is unchanged if the result is false.
  logical function done_by_salvo(type, transa, transb, alpha, matrix_a, matrix_b, beta, matrix_c, &
                                 first_row, last_row, first_column, last_column, first_k, last_k, &
                                 retain_sparsity, filter_eps, flop)
    integer(c_int), intent(in) :: type
    character, intent(in) :: transa, transb
    complex(c_double), intent(in) :: alpha, beta
    type(dbcsr_type), target, intent(in) :: matrix_a, matrix_b
    type(dbcsr_type), target, intent(inout) :: matrix_c
    integer, intent(in), optional :: first_row, last_row, first_column, last_column, first_k, last_k
    logical, intent(in), optional :: retain_sparsity
    real(c_double), intent(in), optional :: filter_eps
    integer(c_int64_t), intent(out), optional :: flop
    type(request) :: this
    this = request(c_loc(matrix_a), c_loc(matrix_b), c_loc(matrix_c), type, transa, transb, alpha, &
                   beta)
    if (present(first_row)) this%first(1) = first_row
    if (present(last_row)) this%last(1) = last_row
    if (present(first_column)) this%first(2) = first_column
    if (present(last_column)) this%last(2) = last_column
    if (present(first_k)) this%first(3) = first_k
    if (present(last_k)) this%last(3) = last_k
    if (present(retain_sparsity)) this%retain_sparsity = logical(retain_sparsity, c_bool)
    this%has_filter = logical(present(filter_eps), c_bool)
    if (present(filter_eps)) this%eps = filter_eps
    done_by_salvo = try(this, flop)
  end function
end module
