! The multiplication, and the operations that take no array.
module salvo_operations
  use salvo_arguments
  use salvo_c_functions
  use salvo_errors
  use salvo_matrices
  implicit none
  private
  public :: salvo_multiply, salvo_matrix_copy, salvo_matrix_transpose, salvo_matrix_symmetrize
  public :: salvo_matrix_swap, salvo_matrix_add, salvo_matrix_hadamard, salvo_matrix_set
  public :: salvo_matrix_scale, salvo_matrix_filter, salvo_matrix_add_to_diagonal
  public :: salvo_matrix_norm, salvo_matrix_occupancy, salvo_matrix_reblock

contains

  subroutine hold_range(range, copy, address)
    type(salvo_range), intent(in) :: range
    type(c_range), target, intent(out) :: copy
    type(c_ptr), intent(out) :: address
    copy = range_for_c(range)
    address = c_loc(copy)
  end subroutine

  subroutine salvo_multiply(op_a, op_b, alpha, a, b, beta, c, eps, rows, cols, inner, &
                            retain_sparsity, flop, stat)
    character, intent(in) :: op_a, op_b
    class(*), intent(in) :: alpha, beta
    type(salvo_matrix), intent(in) :: a, b, c
    real(c_double), intent(in), optional :: eps
    type(salvo_range), intent(in), optional :: rows, cols, inner
    logical, intent(in), optional :: retain_sparsity
    integer(c_int64_t), intent(out), optional :: flop
    integer, intent(out), optional :: stat
    integer(c_int) :: status
    type(c_scalar) :: c_alpha, c_beta
    type(c_multiply_options) :: options
    type(c_range), target :: limits(3)
    if (.not. took_scalar('alpha', alpha, c_alpha, stat)) return
    if (.not. took_scalar('beta', beta, c_beta, stat)) return
    if (present(eps)) options%eps = eps
    if (present(rows)) call hold_range(rows, limits(1), options%rows)
    if (present(cols)) call hold_range(cols, limits(2), options%cols)
    if (present(inner)) call hold_range(inner, limits(3), options%inner)
    if (present(retain_sparsity)) options%retain_sparsity = merge(1, 0, retain_sparsity)
    status = c_multiply(op_for_c(op_a), op_for_c(op_b), c_alpha, a%handle, b%handle, c_beta, &
                        c%handle, options, flop)
    call conclude_ops(op_a//op_b, status, stat)
  end subroutine

  subroutine salvo_matrix_copy(from, to, stat)
    type(salvo_matrix), intent(in) :: from, to
    integer, intent(out), optional :: stat
    call conclude(c_matrix_copy(from%handle, to%handle), stat)
  end subroutine

  subroutine salvo_matrix_transpose(op, from, to, stat)
    character, intent(in) :: op
    type(salvo_matrix), intent(in) :: from, to
    integer, intent(out), optional :: stat
    call conclude_ops(op, c_matrix_transpose(op_for_c(op), from%handle, to%handle), stat)
  end subroutine

  subroutine salvo_matrix_symmetrize(symmetry, from, to, stat)
    integer, intent(in) :: symmetry
    type(salvo_matrix), intent(in) :: from, to
    integer, intent(out), optional :: stat
    call conclude(c_matrix_symmetrize(symmetry, from%handle, to%handle), stat)
  end subroutine

  subroutine salvo_matrix_swap(a, b, stat)
    type(salvo_matrix), intent(in) :: a, b
    integer, intent(out), optional :: stat
    call conclude(c_matrix_swap(a%handle, b%handle), stat)
  end subroutine

  subroutine salvo_matrix_add(alpha, a, beta, b, stat)
    class(*), intent(in) :: alpha, beta
    type(salvo_matrix), intent(in) :: a, b
    integer, intent(out), optional :: stat
    type(c_scalar) :: c_alpha, c_beta
    if (.not. took_scalar('alpha', alpha, c_alpha, stat)) return
    if (.not. took_scalar('beta', beta, c_beta, stat)) return
    call conclude(c_matrix_add(c_alpha, a%handle, c_beta, b%handle), stat)
  end subroutine

  subroutine salvo_matrix_hadamard(a, b, c, stat)
    type(salvo_matrix), intent(in) :: a, b, c
    integer, intent(out), optional :: stat
    call conclude(c_matrix_hadamard(a%handle, b%handle, c%handle), stat)
  end subroutine

  subroutine salvo_matrix_set(matrix, value, stat)
    type(salvo_matrix), intent(in) :: matrix
    class(*), intent(in) :: value
    integer, intent(out), optional :: stat
    type(c_scalar) :: c_value
    if (.not. took_scalar('the value', value, c_value, stat)) return
    call conclude(c_matrix_set(matrix%handle, c_value), stat)
  end subroutine

  subroutine salvo_matrix_scale(matrix, factor, stat)
    type(salvo_matrix), intent(in) :: matrix
    class(*), intent(in) :: factor
    integer, intent(out), optional :: stat
    type(c_scalar) :: c_factor
    if (.not. took_scalar('the factor', factor, c_factor, stat)) return
    call conclude(c_matrix_scale(matrix%handle, c_factor), stat)
  end subroutine

  subroutine salvo_matrix_filter(matrix, eps, stat)
    type(salvo_matrix), intent(in) :: matrix
    real(c_double), intent(in) :: eps
    integer, intent(out), optional :: stat
    call conclude(c_matrix_filter(matrix%handle, eps), stat)
  end subroutine

  subroutine salvo_matrix_add_to_diagonal(matrix, value, stat)
    type(salvo_matrix), intent(in) :: matrix
    class(*), intent(in) :: value
    integer, intent(out), optional :: stat
    type(c_scalar) :: c_value
    if (.not. took_scalar('the value', value, c_value, stat)) return
    call conclude(c_matrix_add_to_diagonal(matrix%handle, c_value), stat)
  end subroutine

  subroutine salvo_matrix_norm(matrix, which, norm, stat)
    type(salvo_matrix), intent(in) :: matrix
    integer, intent(in) :: which
    real(c_double), intent(out) :: norm
    integer, intent(out), optional :: stat
    call conclude(c_matrix_norm(matrix%handle, which, norm), stat)
  end subroutine

  subroutine salvo_matrix_occupancy(matrix, occupancy, stat)
    type(salvo_matrix), intent(in) :: matrix
    real(c_double), intent(out) :: occupancy
    integer, intent(out), optional :: stat
    call conclude(c_matrix_occupancy(matrix%handle, occupancy), stat)
  end subroutine

  subroutine salvo_matrix_reblock(from, to, stat)
    type(salvo_matrix), intent(in) :: from, to
    integer, intent(out), optional :: stat
    call conclude(c_matrix_reblock(from%handle, to%handle), stat)
  end subroutine
end module
