! The functions of salvo.h, in its order. An absent optional argument is NULL.
module salvo_c_functions
  use salvo_c_types
  implicit none

  interface
    type(c_ptr) function c_error_message() bind(C, name='salvo_error_message')
      import
    end function

    type(c_ptr) function c_version() bind(C, name='salvo_version')
      import
    end function

    type(c_ptr) function c_features() bind(C, name='salvo_features')
      import
    end function

    integer(c_int) function c_context_create(options, context) bind(C, name='salvo_context_create')
      import
      type(c_context_options), intent(in) :: options
      type(c_ptr), intent(out) :: context
    end function

    integer(c_int) function c_context_create_mpi(communicator, options, context) &
        bind(C, name='salvo_context_create_mpi')
      import
      integer(c_int), value :: communicator
      type(c_context_options), intent(in) :: options
      type(c_ptr), intent(out) :: context
    end function

    integer(c_int) function c_context_destroy(context) bind(C, name='salvo_context_destroy')
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function c_context_rank(context) bind(C, name='salvo_context_rank')
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function c_context_ranks(context) bind(C, name='salvo_context_ranks')
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function c_context_reserve(context, space, bytes) &
        bind(C, name='salvo_context_reserve')
      import
      type(c_ptr), value :: context
      integer(c_int), value :: space
      integer(c_int64_t), value :: bytes
    end function

    integer(c_int) function c_context_trim(context) bind(C, name='salvo_context_trim')
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function c_device_count() bind(C, name='salvo_device_count')
      import
    end function

    integer(c_int) function c_get_device(index, info) bind(C, name='salvo_get_device')
      import
      integer(c_int), value :: index
      type(c_device_info), intent(inout) :: info
    end function

    integer(c_int) function c_grid_create(context, rows, cols, ranks, grid) &
        bind(C, name='salvo_grid_create')
      import
      type(c_ptr), value :: context
      integer(c_int), value :: rows, cols
      integer(c_int), intent(in), optional :: ranks(*)
      type(c_ptr), intent(out) :: grid
    end function

    subroutine c_grid_destroy(grid) bind(C, name='salvo_grid_destroy')
      import
      type(c_ptr), value :: grid
    end subroutine

    integer(c_int) function c_grid_get_info(grid, info) bind(C, name='salvo_grid_get_info')
      import
      type(c_ptr), value :: grid
      type(c_grid_info), intent(inout) :: info
    end function

    integer(c_int) function c_grid_agree(grid, status, cause) bind(C, name='salvo_grid_agree')
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: status
      character(kind=c_char), intent(in) :: cause(*)
    end function

    integer(c_int) function c_distribution_create(grid, block_rows, block_cols, row_sizes, &
        col_sizes, row_owners, col_owners, distribution) bind(C, name='salvo_distribution_create')
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: block_rows, block_cols
      integer(c_int32_t), intent(in) :: row_sizes(*), col_sizes(*)
      integer(c_int32_t), intent(in), optional :: row_owners(*), col_owners(*)
      type(c_ptr), intent(out) :: distribution
    end function

    subroutine c_distribution_destroy(distribution) bind(C, name='salvo_distribution_destroy')
      import
      type(c_ptr), value :: distribution
    end subroutine

    integer(c_int) function c_distribution_get_info(distribution, info) &
        bind(C, name='salvo_distribution_get_info')
      import
      type(c_ptr), value :: distribution
      type(c_distribution_info), intent(inout) :: info
    end function

    integer(c_int) function c_distribution_derive(matrix, eps, distribution, forecast) &
        bind(C, name='salvo_distribution_derive')
      import
      type(c_ptr), value :: matrix
      real(c_double), value :: eps
      type(c_ptr), intent(out) :: distribution
      type(c_forecast), intent(inout) :: forecast
    end function

    integer(c_int) function c_matrix_create(distribution, name, type, symmetry, matrix) &
        bind(C, name='salvo_matrix_create')
      import
      type(c_ptr), value :: distribution, name
      integer(c_int), value :: type, symmetry
      type(c_ptr), intent(out) :: matrix
    end function

    integer(c_int) function c_matrix_create_like(model, name, matrix) &
        bind(C, name='salvo_matrix_create_like')
      import
      type(c_ptr), value :: model, name
      type(c_ptr), intent(out) :: matrix
    end function

    subroutine c_matrix_destroy(matrix) bind(C, name='salvo_matrix_destroy')
      import
      type(c_ptr), value :: matrix
    end subroutine

    integer(c_int) function c_matrix_clear(matrix) bind(C, name='salvo_matrix_clear')
      import
      type(c_ptr), value :: matrix
    end function

    integer(c_int) function c_matrix_get_info(matrix, info) bind(C, name='salvo_matrix_get_info')
      import
      type(c_ptr), value :: matrix
      type(c_matrix_info), intent(inout) :: info
    end function

    integer(c_int) function c_matrix_trust_symmetry(matrix) &
        bind(C, name='salvo_matrix_trust_symmetry')
      import
      type(c_ptr), value :: matrix
    end function

    integer(c_int) function c_matrix_place(matrix, space) bind(C, name='salvo_matrix_place')
      import
      type(c_ptr), value :: matrix
      integer(c_int), value :: space
    end function

    integer(c_int) function c_matrix_block_owner(matrix, row, col, rank) &
        bind(C, name='salvo_matrix_block_owner')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: row, col
      integer(c_int), intent(out) :: rank
    end function

    integer(c_int) function c_matrix_put_block(matrix, row, col, values) &
        bind(C, name='salvo_matrix_put_block')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: row, col
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function c_matrix_accumulate_block(matrix, row, col, values) &
        bind(C, name='salvo_matrix_accumulate_block')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: row, col
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function c_matrix_reserve_block(matrix, row, col) &
        bind(C, name='salvo_matrix_reserve_block')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: row, col
    end function

    integer(c_int) function c_matrix_assemble(matrix) bind(C, name='salvo_matrix_assemble')
      import
      type(c_ptr), value :: matrix
    end function

    integer(c_int) function c_matrix_get_block(matrix, row, col, access, block) &
        bind(C, name='salvo_matrix_get_block')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: row, col
      integer(c_int), value :: access
      type(c_block), intent(out) :: block
    end function

    integer(c_int) function c_matrix_block_at(matrix, index, access, block) &
        bind(C, name='salvo_matrix_block_at')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: index
      integer(c_int), value :: access
      type(c_block), intent(out) :: block
    end function

    integer(c_int) function c_multiply(op_a, op_b, alpha, a, b, beta, c, options, flop) &
        bind(C, name='salvo_multiply')
      import
      integer(c_int), value :: op_a, op_b
      type(c_scalar), value :: alpha, beta
      type(c_ptr), value :: a, b, c
      type(c_multiply_options), intent(in) :: options
      integer(c_int64_t), intent(out), optional :: flop
    end function

    integer(c_int) function c_matrix_copy(from, to) bind(C, name='salvo_matrix_copy')
      import
      type(c_ptr), value :: from, to
    end function

    integer(c_int) function c_matrix_transpose(op, from, to) bind(C, name='salvo_matrix_transpose')
      import
      integer(c_int), value :: op
      type(c_ptr), value :: from, to
    end function

    integer(c_int) function c_matrix_symmetrize(symmetry, from, to) &
        bind(C, name='salvo_matrix_symmetrize')
      import
      integer(c_int), value :: symmetry
      type(c_ptr), value :: from, to
    end function

    integer(c_int) function c_matrix_swap(a, b) bind(C, name='salvo_matrix_swap')
      import
      type(c_ptr), value :: a, b
    end function

    integer(c_int) function c_matrix_add(alpha, a, beta, b) bind(C, name='salvo_matrix_add')
      import
      type(c_scalar), value :: alpha, beta
      type(c_ptr), value :: a, b
    end function

    integer(c_int) function c_matrix_hadamard(a, b, c) bind(C, name='salvo_matrix_hadamard')
      import
      type(c_ptr), value :: a, b, c
    end function

    integer(c_int) function c_matrix_set(matrix, value) bind(C, name='salvo_matrix_set')
      import
      type(c_ptr), value :: matrix
      type(c_scalar), value :: value
    end function

    integer(c_int) function c_matrix_scale(matrix, factor) bind(C, name='salvo_matrix_scale')
      import
      type(c_ptr), value :: matrix
      type(c_scalar), value :: factor
    end function

    integer(c_int) function c_matrix_scale_by_vectors(matrix, left, right) &
        bind(C, name='salvo_matrix_scale_by_vectors')
      import
      type(c_ptr), value :: matrix
      type(*), intent(in), optional :: left(*), right(*)
    end function

    integer(c_int) function c_matrix_filter(matrix, eps) bind(C, name='salvo_matrix_filter')
      import
      type(c_ptr), value :: matrix
      real(c_double), value :: eps
    end function

    integer(c_int) function c_matrix_add_to_diagonal(matrix, value) &
        bind(C, name='salvo_matrix_add_to_diagonal')
      import
      type(c_ptr), value :: matrix
      type(c_scalar), value :: value
    end function

    integer(c_int) function c_matrix_set_diagonal(matrix, vector) &
        bind(C, name='salvo_matrix_set_diagonal')
      import
      type(c_ptr), value :: matrix
      type(*), intent(in) :: vector(*)
    end function

    integer(c_int) function c_matrix_get_diagonal(matrix, vector) &
        bind(C, name='salvo_matrix_get_diagonal')
      import
      type(c_ptr), value :: matrix
      type(*), intent(inout) :: vector(*)
    end function

    integer(c_int) function c_matrix_trace(matrix, trace) bind(C, name='salvo_matrix_trace')
      import
      type(c_ptr), value :: matrix
      type(c_scalar), intent(out) :: trace
    end function

    integer(c_int) function c_matrix_dot(a, b, dot) bind(C, name='salvo_matrix_dot')
      import
      type(c_ptr), value :: a, b
      type(c_scalar), intent(out) :: dot
    end function

    integer(c_int) function c_matrix_norm(matrix, which, norm) bind(C, name='salvo_matrix_norm')
      import
      type(c_ptr), value :: matrix
      integer(c_int), value :: which
      real(c_double), intent(out) :: norm
    end function

    integer(c_int) function c_matrix_occupancy(matrix, occupancy) &
        bind(C, name='salvo_matrix_occupancy')
      import
      type(c_ptr), value :: matrix
      real(c_double), intent(out) :: occupancy
    end function

    integer(c_int) function c_matrix_multiply_vector(op, alpha, a, x, beta, y) &
        bind(C, name='salvo_matrix_multiply_vector')
      import
      integer(c_int), value :: op
      type(c_scalar), value :: alpha, beta
      type(c_ptr), value :: a
      type(*), intent(in) :: x(*)
      type(*), intent(inout) :: y(*)
    end function

    integer(c_int) function c_matrix_reblock(from, to) bind(C, name='salvo_matrix_reblock')
      import
      type(c_ptr), value :: from, to
    end function

    integer(c_int) function c_matrix_to_dense(matrix, values, leading_dimension) &
        bind(C, name='salvo_matrix_to_dense')
      import
      type(c_ptr), value :: matrix
      type(*), intent(inout) :: values(*)
      integer(c_int64_t), value :: leading_dimension
    end function

    integer(c_int) function c_matrix_from_dense(matrix, values, leading_dimension) &
        bind(C, name='salvo_matrix_from_dense')
      import
      type(c_ptr), value :: matrix
      type(*), intent(in) :: values(*)
      integer(c_int64_t), value :: leading_dimension
    end function

    integer(c_int) function c_matrix_to_block_cyclic(matrix, layout, values) &
        bind(C, name='salvo_matrix_to_block_cyclic')
      import
      type(c_ptr), value :: matrix
      type(c_block_cyclic), intent(in) :: layout
      type(*), intent(inout) :: values(*)
    end function

    integer(c_int) function c_matrix_from_block_cyclic(matrix, layout, values) &
        bind(C, name='salvo_matrix_from_block_cyclic')
      import
      type(c_ptr), value :: matrix
      type(c_block_cyclic), intent(in) :: layout
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function c_matrix_to_csr(matrix, rows, row_start, capacity, cols, values) &
        bind(C, name='salvo_matrix_to_csr')
      import
      type(c_ptr), value :: matrix
      type(c_range), value :: rows
      integer(c_int64_t), intent(inout) :: row_start(*)
      integer(c_int64_t), value :: capacity
      integer(c_int64_t), intent(inout), optional :: cols(*)
      type(*), intent(inout), optional :: values(*)
    end function

    integer(c_int) function c_matrix_from_csr(matrix, rows, row_start, cols, values) &
        bind(C, name='salvo_matrix_from_csr')
      import
      type(c_ptr), value :: matrix
      type(c_range), value :: rows
      integer(c_int64_t), intent(in) :: row_start(*), cols(*)
      type(*), intent(in) :: values(*)
    end function

    integer(c_int) function c_matrix_list_blocks(matrix, capacity, blocks) &
        bind(C, name='salvo_matrix_list_blocks')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: capacity
      type(c_listed_block), intent(out) :: blocks(*)
    end function

    integer(c_int) function c_matrix_from_blocks(matrix, count, blocks, may_borrow) &
        bind(C, name='salvo_matrix_from_blocks')
      import
      type(c_ptr), value :: matrix
      integer(c_int64_t), value :: count
      type(c_listed_block), intent(in) :: blocks(*)
      integer(c_int), value :: may_borrow
    end function

    integer(c_int) function c_spectral_estimate(a, options, result) &
        bind(C, name='salvo_spectral_estimate')
      import
      type(c_ptr), value :: a
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_spectral_bounds(a, options, result) &
        bind(C, name='salvo_spectral_bounds')
      import
      type(c_ptr), value :: a
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_sqrt(a, root, inverse_root, options, result) &
        bind(C, name='salvo_sqrt')
      import
      type(c_ptr), value :: a, root, inverse_root
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_inverse(a, inverse, options, result) bind(C, name='salvo_inverse')
      import
      type(c_ptr), value :: a, inverse
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_sign(a, sign, options, result) bind(C, name='salvo_sign')
      import
      type(c_ptr), value :: a, sign
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_density_matrix(h, s, s_inverse_root, occupied, p, options, result) &
        bind(C, name='salvo_density_matrix')
      import
      type(c_ptr), value :: h, s, s_inverse_root, p
      integer(c_int64_t), value :: occupied
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_fermi_dirac(h, s, s_inverse_root, temperature, given, value, p, w, &
                                          options, result) bind(C, name='salvo_fermi_dirac')
      import
      type(c_ptr), value :: h, s, s_inverse_root, p, w
      real(c_double), value :: temperature, value
      integer(c_int), value :: given
      type(c_solver_options), intent(in) :: options
      type(c_solver_result), intent(inout) :: result
    end function

    integer(c_int) function c_matrix_populations(p, s, populations) &
        bind(C, name='salvo_matrix_populations')
      import
      type(c_ptr), value :: p, s
      real(c_double), intent(out) :: populations(*)
    end function

    integer(c_int) function c_matrix_read(grid, path, options, matrix) &
        bind(C, name='salvo_matrix_read')
      import
      type(c_ptr), value :: grid
      character(kind=c_char), intent(in) :: path(*)
      type(c_read_options), intent(in) :: options
      type(c_ptr), intent(out) :: matrix
    end function

    integer(c_int) function c_matrix_write(matrix, path, options) bind(C, name='salvo_matrix_write')
      import
      type(c_ptr), value :: matrix
      character(kind=c_char), intent(in) :: path(*)
      type(c_write_options), intent(in) :: options
    end function

    integer(c_int) function c_context_get_counters(context, counters) &
        bind(C, name='salvo_context_get_counters')
      import
      type(c_ptr), value :: context
      type(c_counters), intent(inout) :: counters
    end function

    integer(c_int) function c_context_get_timer(context, index, stats) &
        bind(C, name='salvo_context_get_timer')
      import
      type(c_ptr), value :: context
      integer(c_int), value :: index
      type(c_timer_stats), intent(inout) :: stats
    end function

    integer(c_int) function c_context_get_provider(context, index, stats) &
        bind(C, name='salvo_context_get_provider')
      import
      type(c_ptr), value :: context
      integer(c_int), value :: index
      type(c_provider_stats), intent(inout) :: stats
    end function

    integer(c_int) function c_context_get_shape(context, index, stats) &
        bind(C, name='salvo_context_get_shape')
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: index
      type(c_shape_stats), intent(inout) :: stats
    end function

    integer(c_int) function c_context_get_memory(context, space, stats) &
        bind(C, name='salvo_context_get_memory')
      import
      type(c_ptr), value :: context
      integer(c_int), value :: space
      type(c_memory_stats), intent(inout) :: stats
    end function

    integer(c_int) function c_context_report(context, destination) &
        bind(C, name='salvo_context_report')
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: destination(*)
    end function
  end interface
end module
