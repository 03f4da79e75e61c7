! The structs of salvo.h, field by field. A `size` of 0 stands for the struct as version 0.1 had it,
! so whoever adds a field here must also set that struct's size.
module salvo_c_types
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(C) :: c_context_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: backend = 0, kernels = 0
    real(c_double) :: resize_factor = 0
    integer(c_int64_t) :: host_limit = 0
    type(c_ptr) :: report = c_null_ptr, device = c_null_ptr
    integer(c_int) :: device_allocator = 0, gpu_aware_mpi = 0
    integer(c_int64_t) :: pinned_limit = 0, device_limit = 0
    type(c_funptr) :: on_warning = c_null_funptr
    type(c_funptr) :: on_region_start = c_null_funptr, on_region_stop = c_null_funptr
    type(c_ptr) :: user = c_null_ptr, kernel_cache = c_null_ptr
    integer(c_int) :: mixed_precision = 0
    type(c_funptr) :: on_poll = c_null_funptr
  end type

  type, bind(C) :: c_device_info
    integer(c_size_t) :: size = 0
    integer(c_int) :: backend, number
    integer(c_int64_t) :: memory_bytes
    character(kind=c_char) :: name(128), problem(256)
    integer(c_int) :: is_gpu
  end type

  type, bind(C) :: c_grid_info
    integer(c_size_t) :: size = 0
    integer(c_int) :: rows, cols, my_row, my_col
  end type

  type, bind(C) :: c_distribution_info
    integer(c_size_t) :: size = 0
    type(c_ptr) :: grid
    integer(c_int64_t) :: rows, cols, block_rows, block_cols
    type(c_ptr) :: row_sizes, col_sizes, row_owners, col_owners
  end type

  type, bind(C) :: c_matrix_info
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name, distribution
    integer(c_int) :: type, symmetry
    integer(c_int64_t) :: local_blocks, local_elements
  end type

  type, bind(C) :: c_block
    integer(c_int64_t) :: row, col, first_row, first_col
    integer(c_int32_t) :: rows, cols
    type(c_ptr) :: values
    integer(c_int32_t) :: op, negated
  end type

  type, bind(C) :: c_scalar
    real(c_double) :: re, im
  end type

  type, bind(C) :: c_range
    integer(c_int64_t) :: begin, end
  end type

  type, bind(C) :: c_multiply_options
    integer(c_size_t) :: size = 0
    real(c_double) :: eps = 0
    type(c_ptr) :: rows = c_null_ptr, cols = c_null_ptr, inner = c_null_ptr
    integer(c_int64_t) :: retain_sparsity = 0
  end type

  type, bind(C) :: c_block_cyclic
    integer(c_size_t) :: size = 0
    integer(c_int32_t) :: block_rows, block_cols, first_grid_row, first_grid_col
    integer(c_int64_t) :: leading_dimension
    type(c_ptr) :: grid
  end type

  type, bind(C) :: c_listed_block
    integer(c_int32_t) :: row, col
    type(c_ptr) :: values
  end type

  type, bind(C) :: c_progress
    integer(c_size_t) :: size
    type(c_ptr) :: stage
    integer(c_int64_t) :: iteration
    real(c_double) :: residual, occupancy, seconds
    type(c_ptr) :: cancel
  end type

  type, bind(C) :: c_forecast
    integer(c_size_t) :: size = 0
    real(c_double) :: flop, present_bytes, derived_bytes, present_imbalance, derived_imbalance
    real(c_double) :: break_even
  end type

  type, bind(C) :: c_warm_start
    integer(c_size_t) :: size = 0
    type(c_ptr) :: inverse_factor
    integer(c_int64_t) :: calls
    real(c_double) :: chemical_potential, gap, lowest, highest, tightening, fresh_occupancy
  end type

  type, bind(C) :: c_solver_options
    integer(c_size_t) :: size = 0
    real(c_double) :: eps = 0, tolerance = 0
    integer(c_int64_t) :: max_iterations = 0
    type(c_funptr) :: on_progress = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    integer(c_int) :: method = 0, use_guess = 0
    integer(c_int64_t) :: any_gap = 0
    real(c_double) :: max_occupancy = 0
    type(c_ptr) :: warm_start = c_null_ptr
  end type

  type, bind(C) :: c_solver_result
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: iterations = 0
    real(c_double) :: residual = 0, lowest = 0, highest = 0, chemical_potential = 0, basis_error = 0
    real(c_double) :: error_bound = 0, eps = 0, occupied = 0, band_energy = 0, entropy = 0
  end type

  type, bind(C) :: c_read_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: distribution = c_null_ptr, block_sizes_path = c_null_ptr, name = c_null_ptr
    integer(c_int) :: type = 0, expand = 0, csr_symmetry = 0, reserved = 0
  end type

  type, bind(C) :: c_write_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: format = 0, reserved = 0
  end type

  type, bind(C) :: c_counters
    integer(c_size_t) :: size = 0
    type(c_ptr) :: backend
    integer(c_int64_t) :: multiplies, products
    real(c_double) :: flop
    integer(c_int64_t) :: bytes_sent, messages_sent, bytes_to_device, bytes_from_device
    integer(c_int64_t) :: value_bytes_to_device, value_bytes_from_device, profiler_bytes
    integer(c_int) :: timers, providers
    integer(c_int64_t) :: shapes, device_waits
    real(c_double) :: kernel_seconds, single_flop
    integer(c_int64_t) :: all_bytes_sent, reductions
  end type

  type, bind(C) :: c_timer_stats
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name
    integer(c_int64_t) :: calls
    real(c_double) :: self_seconds, total_seconds
  end type

  type, bind(C) :: c_provider_stats
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name
    real(c_double) :: flop
  end type

  type, bind(C) :: c_shape_stats
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: m, n, k, products
  end type

  type, bind(C) :: c_memory_stats
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: used, peak_used, reserved, peak_reserved, requests
    integer(c_int64_t) :: system_allocations, system_frees
    real(c_double) :: system_seconds
    integer(c_int64_t) :: last_growth
  end type
end module
