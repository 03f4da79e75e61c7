! test_module FOLDER: the Fortran module. FOLDER is examples/water4.
module listeners
  use salvo
  implicit none
  integer :: depth = 0, multiplications = 0, last_iteration = 0
  character(200) :: warning = '', last_stage = ''

contains

  subroutine on_warning(text)
    character(*), intent(in) :: text
    warning = text
  end subroutine

  subroutine on_start(name)
    character(*), intent(in) :: name
    depth = depth + 1
    if (name == 'salvo_multiply') multiplications = multiplications + 1
  end subroutine

  subroutine on_stop(name)
    character(*), intent(in) :: name
    if (index(name, 'salvo_') == 1) depth = depth - 1
  end subroutine

  subroutine on_progress(progress)
    type(salvo_progress), intent(in) :: progress
    last_stage = progress%stage
    last_iteration = progress%iteration
  end subroutine

  subroutine cancel(progress)
    type(salvo_progress), intent(in) :: progress
    if (progress%iteration == 2) progress%cancel = .true.
  end subroutine
end module

program test_module
  use listeners
  use support
  use test_elements
  use world
  implicit none
  type(salvo_context) :: context
  type(salvo_grid) :: grid
  integer, allocatable :: comm
  integer :: rank, ranks, stat
  character(1000) :: folder, scratch

  call get_command_argument(1, folder)
  call open_world(comm, rank, ranks)
  write (scratch, '(a, i0)') 'test_module.scratch', ranks
  call salvo_context_create(context, comm, backend=SALVO_BACKEND_CPU, &
                            kernels=SALVO_KERNELS_PORTABLE, on_warning=on_warning, &
                            on_region_start=on_start, on_region_stop=on_stop)
  call expect(salvo_context_rank(context) == rank, 'rank')
  call expect(salvo_context_ranks(context) == ranks, 'ranks')
  call expect(rank > 0 .or. index(warning, 'SALVO_MISSPELT') > 0, 'the warning of a setting')
  call salvo_grid_create(context, grid)

  call test_float(context, grid)
  call test_double(context, grid)
  call test_complex_float(context, grid)
  call test_complex_double(context, grid)
  call test_library()
  call test_options()
  call test_layouts()
  call test_refusals()
  call test_solvers_and_files()
  call test_statistics()

  call salvo_context_destroy(context)
  call expect(.not. c_associated(context%handle), 'a destroyed handle is null')
  call salvo_context_destroy(context)
  call close_world()

contains

  subroutine test_library()
    type(salvo_device_info) :: device
    character(20) :: version
    integer :: i
    write (version, '(i0, 2(".", i0))') SALVO_VERSION_MAJOR, SALVO_VERSION_MINOR, &
      SALVO_VERSION_PATCH
    call expect(salvo_version() == version, 'version')
    call expect(index(salvo_features(), 'portable') > 0, 'features')
    do i = 1, salvo_device_count()
      call salvo_get_device(i, device)
      call expect(device%backend /= SALVO_BACKEND_AUTO, 'a device has a back end')
      call expect(len(device%name) + len(device%problem) > 0, 'a name or a problem')
    end do
    call salvo_get_device(0, device, stat)
    call expect(stat == SALVO_ERROR_ARGUMENT, 'devices count from 1')
  end subroutine

  ! Each option must reach its own field, as the library's complaint about it shows.
  subroutine test_options()
    type(salvo_context) :: other
    integer(c_int64_t), parameter :: mib = 2**20
    call salvo_context_create(other, backend=9, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'salvo_backend')
    call salvo_context_create(other, resize_factor=0.5_dp, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'resize factor is 0.5')
    call salvo_context_create(other, device=-2, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'number is negative: -2')
    call salvo_context_create(other, device_allocator=9, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'salvo_allocator')
    call salvo_context_create(other, mixed_precision=9, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'mixed precision is 9')
    call salvo_context_create(other, gpu_aware_mpi=9, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'salvo_switch')
    call salvo_context_create(other, pinned_limit=-mib, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'pinned limit')
    call salvo_context_create(other, device_limit=-mib, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'device limit')
    call salvo_context_create(other, kernel_cache=repeat('x', 5000), stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'cache')

    call salvo_context_create(other, backend=SALVO_BACKEND_CPU, host_limit=8*mib, &
                              report='no/such/folder  ', on_warning=on_warning, stat=stat)
    call expect(stat == SALVO_SUCCESS, 'a context of its own')
    call salvo_context_reserve(other, SALVO_MEMORY_HOST, 16*mib, stat)
    call expect(stat == SALVO_ERROR_MEMORY, 'the host limit')
    call salvo_context_destroy(other, stat)
    call expect_error(stat, SALVO_ERROR_FILE, 'no/such/folder: ')
  end subroutine

  subroutine test_layouts()
    type(salvo_grid) :: placed
    type(salvo_grid_info) :: places
    type(salvo_distribution) :: distribution
    type(salvo_distribution_info) :: info
    type(salvo_matrix) :: model, matrix
    type(salvo_matrix_info) :: about
    integer, allocatable :: table(:, :)
    integer :: i, owner
    call salvo_grid_get_info(grid, places)
    table = reshape([(ranks - i, i=1, ranks)], [places%rows, places%cols])
    call salvo_grid_create(context, placed, ranks=table)
    call salvo_grid_get_info(placed, places)
    call expect(table(places%my_row + 1, places%my_col + 1) == rank, 'places count from 0')

    call salvo_distribution_create(placed, [1, 2, 3], [4, 5], distribution, &
                                   [0, places%rows - 1, 0], [places%cols - 1, 0])
    call salvo_grid_destroy(placed)
    call salvo_matrix_create(distribution, model, type=SALVO_COMPLEX_FLOAT)
    call salvo_distribution_destroy(distribution)
    call salvo_matrix_create_like(model, matrix, 'like  ')
    call salvo_matrix_destroy(model)
    call salvo_matrix_place(matrix, SALVO_MEMORY_HOST)
    call salvo_matrix_block_owner(matrix, 2, 2, owner)
    call expect(owner == table(places%rows, 1), 'owners')
    call salvo_matrix_get_info(matrix, about)
    call expect(about%name == 'like' .and. len(about%name) == 4, 'name')
    call expect(about%type == SALVO_COMPLEX_FLOAT .and. about%symmetry == SALVO_GENERAL, 'kind')
    call salvo_distribution_get_info(about%distribution, info)
    call expect(info%rows == 6 .and. info%cols == 9 .and. info%block_rows == 3, 'dimensions')
    call expect(all(info%row_sizes == [1, 2, 3]) .and. all(info%col_sizes == [4, 5]), 'sizes')
    call expect(all(info%row_owners == [0, places%rows - 1, 0]), 'row owners')
    call expect(all(info%col_owners == [places%cols - 1, 0]), 'column owners')
  end subroutine

  ! In collective calls only the last rank is wrong, and the others must not wait for it.
  subroutine test_refusals()
    type(salvo_grid) :: bad_grid
    type(salvo_distribution) :: distribution
    type(salvo_matrix) :: a, never_created
    real(dp) :: dense(5, 5)
    real(dp), pointer :: values(:, :)
    real(c_float), pointer :: floats(:, :)
    integer(c_int64_t) :: row_start(2), cols(1)
    integer :: i, short, own_status
    character :: op
    short = merge(1, 0, rank == ranks - 1)
    dense = 1
    call salvo_grid_create(context, bad_grid, rows=ranks + short, &
                           ranks=reshape([(i, i=0, ranks - 1)], [ranks, 1]), stat=stat)
    call expect(stat == SALVO_ERROR_ARGUMENT, 'a grid of two shapes')
    call salvo_distribution_create(grid, [2, 3], [2, 3], distribution, [(0, i=1, 2 - short)], &
                                   stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, '1 owners for 2 block rows')
    call salvo_distribution_create(grid, [2, 3], [2, 3], distribution)
    call salvo_matrix_create(distribution, a, 'A', symmetry=SALVO_SYMMETRIC)

    call salvo_matrix_put_block(a, 0, 1, dense, stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'block (0, 1) is outside matrix "A" of 2 x 2')
    call salvo_matrix_put_block(a, 1, 2, dense(:3, :2), stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, '3 x 2 elements, but matrix "A" needs 2 x 3')
    call salvo_matrix_get_block(a, 1, 1, floats, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'real(real32), but matrix "A" is real(real64)')
    call salvo_matrix_get_block(a, 1, 2, values, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'mirror image')
    call salvo_matrix_block_at(a, 1, values, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'no block 1 among')
    call salvo_matrix_reserve_block(never_created, 1, 1, stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'NULL')
    call salvo_matrix_scale(a, 'two', stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'the factor is not')
    call salvo_density_matrix(a, 1, a, s=never_created, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, '`s` has not been created')

    op = merge('X', 'N', short == 1)
    call salvo_multiply('N', op, 1, a, a, 0, a, stat=stat)
    call expect_collective_error(short, '"X" is not an operation')
    call salvo_matrix_transpose(op, a, a, stat)
    call expect_collective_error(short, '"X" is not an operation')
    call salvo_matrix_multiply_vector(op, 1, a, dense(:, 1), 0, dense(:, 2), stat)
    call expect_collective_error(short, '"X" is not an operation')
    call salvo_matrix_to_dense(a, dense(:, 1 + short:), stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, '5 x 4 elements, but matrix "A" needs 5 x 5')
    call salvo_matrix_scale_rows(a, dense(1 + short:, 1), stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'has 4 elements')
    row_start = [1, 2 + short]
    cols = 1
    call salvo_matrix_from_csr(a, salvo_range(rank + 1, rank + 1), row_start, cols, dense(:, 1), &
                               stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'counts 2 entries')
    if (ranks > 1) then
      if (short == 1) call salvo_matrix_assemble(a, stat)
      if (short /= 1) call salvo_matrix_to_dense(a, dense, stat)
      call expect_error(stat, SALVO_ERROR_ARGUMENT, 'salvo_matrix_assemble on rank')
    end if

    call salvo_grid_agree(grid, short*SALVO_ERROR_IO, 'the disk is full', stat)
    call expect_error(stat, SALVO_ERROR_IO, 'the disk is full')
    call salvo_matrix_reserve_block(a, 1 - short, 1, own_status)
    call salvo_grid_agree(grid, own_status, stat=stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'block (0, 1) is outside')

    call salvo_matrix_create(distribution, a, type=SALVO_COMPLEX_DOUBLE)
    call salvo_matrix_trace(a, dense(1, 1), stat)
    call expect_error(stat, SALVO_ERROR_ARGUMENT, 'the result is real')
  end subroutine

  ! For an argument that Fortran refuses, but passes on for C to fail the other ranks.
  subroutine expect_collective_error(is_culprit, words)
    integer, intent(in) :: is_culprit
    character(*), intent(in) :: words
    if (is_culprit == 1) then
      call expect_error(stat, SALVO_ERROR_ARGUMENT, words)
    else
      call expect_error(stat, SALVO_ERROR_ARGUMENT, '(on rank ')
    end if
  end subroutine

  ! Of A B - I.
  real(dp) function residual(a, b) result(norm)
    type(salvo_matrix), intent(in) :: a, b
    type(salvo_matrix_info) :: info
    type(salvo_matrix) :: c
    call salvo_matrix_get_info(a, info)
    call salvo_matrix_create(info%distribution, c)
    call salvo_multiply('N', 'N', 1, a, b, 0, c)
    call salvo_matrix_add_to_diagonal(c, -1)
    call salvo_matrix_norm(c, SALVO_NORM_FROBENIUS, norm)
    call salvo_matrix_destroy(c)
  end function

  subroutine test_solvers_and_files()
    type(salvo_matrix) :: h, s, x, z
    type(salvo_matrix_info) :: info
    type(salvo_solver_result) :: result, again
    real(dp) :: energy
    call salvo_matrix_read(grid, trim(folder)//'/H.upper.text.csr', h, name='H', &
                           block_sizes_path=trim(folder)//'/blocks.txt')
    call salvo_matrix_get_info(h, info)
    call expect(info%name == 'H' .and. info%symmetry == SALVO_SYMMETRIC, 'reading')
    call salvo_matrix_read(grid, trim(folder)//'/S.upper.binary.csr', s, info%distribution, &
                           csr_symmetry=SALVO_CSR_GENERAL)
    call salvo_matrix_get_info(s, info)
    call expect(info%symmetry == SALVO_GENERAL, 'a triangle that is stated to be all')
    call salvo_matrix_destroy(s)
    call salvo_matrix_get_info(h, info)
    call salvo_matrix_read(grid, trim(folder)//'/S.upper.binary.csr', s, info%distribution, &
                           csr_symmetry=SALVO_CSR_SYMMETRIC)
    call salvo_matrix_create_like(s, x)
    call salvo_matrix_create_like(s, z)

    call test_locality(s)
    call salvo_spectral_bounds(s, result, tolerance=1e-6_dp)
    call expect(abs(result%highest/result%lowest - 111.8_dp) < 0.1_dp, 'the condition of S')
    call salvo_spectral_estimate(s, result, tolerance=1e-6_dp)
    call expect(abs(result%highest/result%lowest - 111.8_dp) < 0.1_dp, 'its estimate')
    call salvo_sqrt(s, x, z, result=result)
    call expect(residual(x, z) < 1e-10_dp .and. result%iterations > 1, 'roots')
    call salvo_density_matrix(h, 16, x, s, z, SALVO_METHOD_TC2, eps=1e-10_dp, &
                              on_progress=on_progress, result=result)
    call salvo_matrix_dot(x, h, energy)
    call expect(abs(energy + 7.86640838_dp) < 1e-7_dp, 'the band energy')
    call expect(abs(result%chemical_potential + 0.058_dp) < 0.155_dp, 'a potential in the gap')
    call expect(result%error_bound > 0 .and. result%error_bound < 1e-3_dp, 'the error bound')
    call expect(last_stage == 'tc2' .and. last_iteration == result%iterations, 'progress')
    call test_temperature(h, s, x)
    call salvo_sign(h, x)
    call expect(residual(x, x) < 1e-10_dp, 'sign')
    call salvo_inverse(s, x, tolerance=1e-6_dp, result=result)
    call salvo_inverse(s, x, use_guess=.true., result=again)
    call expect(residual(s, x) < 1e-10_dp .and. again%iterations < result%iterations, 'inverse')
    call salvo_inverse(s, x, max_iterations=2, result=result, stat=stat)
    call expect(stat == SALVO_ERROR_NOT_CONVERGED .and. result%iterations == 2, 'two iterations')

    call salvo_matrix_write(x, scratch, SALVO_FORMAT_DBCSR)
    call expect(heading_has('DBCSRv'), 'the format')
    call salvo_matrix_read(grid, scratch, z, expand=.true.)
    call salvo_matrix_get_info(z, info)
    call expect(residual(s, z) < 1e-10_dp .and. info%symmetry == SALVO_GENERAL, 'read back')
    call salvo_matrix_read(grid, scratch, z, type=SALVO_FLOAT)
    call salvo_matrix_get_info(z, info)
    call expect(info%type == SALVO_FLOAT, 'another type')
  end subroutine

  ! The values are LAPACK's.
  subroutine test_temperature(h, s, p)
    type(salvo_matrix), intent(in) :: h, s, p
    type(salvo_matrix) :: w
    type(salvo_matrix_info) :: info
    type(salvo_warm_start) :: warm
    type(salvo_solver_result) :: result
    real(dp), allocatable :: populations(:)
    real(dp) :: energy
    call salvo_matrix_get_info(s, info)
    call salvo_matrix_create(info%distribution, warm%inverse_factor)
    call salvo_matrix_create_like(s, w)
    call salvo_fermi_dirac(h, 0.05_dp, p, occupied=16.5_dp, s=s, w=w, warm_start=warm, &
                           eps=1e-10_dp, result=result)
    call expect(abs(result%entropy - 1.98532123622_dp) < 1e-7_dp, 'the entropy')
    call expect(abs(result%band_energy + 7.78820778694_dp) < 1e-7_dp, 'the thermal energy')
    call expect(warm%calls == 1 .and. abs(warm%chemical_potential - 0.01626149009_dp) < 1e-7_dp, 'mu')
    call salvo_matrix_dot(w, s, energy)
    call expect(abs(energy - result%band_energy) < 1e-7_dp, 'W')
    call salvo_matrix_populations(p, populations, s)
    call expect(size(populations) == 12 .and. abs(sum(populations) - 16.5_dp) < 1e-10_dp, 'charges')
    call salvo_fermi_dirac(h, 0.05_dp, p, mu=0.01626149009_dp, s=s, warm_start=warm, &
                           eps=1e-10_dp, result=result)
    call expect(warm%calls == 2 .and. abs(result%occupied - 16.5_dp) < 1e-7_dp, 'a given mu')
    call salvo_fermi_dirac(h, 0.05_dp, p, occupied=16.5_dp, mu=0.0_dp, stat=stat)
    call expect(stat == SALVO_ERROR_ARGUMENT, 'both a count and mu')
    call salvo_density_matrix(h, 16, p, s, warm_start=warm, on_progress=cancel, stat=stat)
    call expect(stat == SALVO_ERROR_CANCELLED .and. warm%calls == 2, 'cancelling')
    call salvo_sqrt(s, p, max_occupancy=0.5_dp, stat=stat)
    call expect(stat == SALVO_ERROR_FILL_IN, 'the limit on fill-in')
  end subroutine

  subroutine test_locality(s)
    type(salvo_matrix), intent(in) :: s
    type(salvo_distribution) :: derived
    type(salvo_matrix) :: square
    type(salvo_forecast) :: forecast
    integer(c_int64_t) :: flop
    integer :: stat
    call salvo_distribution_derive(s, derived, forecast=forecast)
    call salvo_matrix_create(derived, square)
    call salvo_multiply('N', 'N', 1, s, s, 0, square, flop=flop)
    call salvo_matrix_destroy(square)
    call expect(abs(forecast%flop - flop) < ranks**2, 'the forecast flops')
    call expect((forecast%present_bytes > 0) .eqv. ranks > 1, 'the forecast bytes')
    call salvo_distribution_destroy(derived)
    call salvo_distribution_derive(s, derived, -1.0_dp, stat=stat)
    call expect(stat == SALVO_ERROR_ARGUMENT, 'a negative filter for a distribution')
  end subroutine

  ! Only rank 0 looks.
  logical function heading_has(words)
    character(*), intent(in) :: words
    character(400) :: start
    integer :: unit
    heading_has = .true.
    if (rank > 0) return
    open (newunit=unit, file=scratch, access='stream', action='read')
    read (unit) start
    close (unit)
    heading_has = index(start, words) > 0
  end function

  subroutine test_statistics()
    type(salvo_counters) :: counters
    type(salvo_timer_stats) :: timer
    type(salvo_provider_stats) :: provider
    type(salvo_shape_stats) :: shape
    type(salvo_memory_stats) :: before, after
    integer(c_int64_t) :: calls, products
    real(dp) :: flop
    integer :: i
    call salvo_context_get_counters(context, counters)
    call expect(counters%backend == 'cpu' .and. counters%multiplies > 20, 'counters')
    call expect((counters%bytes_sent > 0) .eqv. ranks > 1, 'traffic')
    call expect((counters%all_bytes_sent > counters%bytes_sent) .eqv. ranks > 1, 'all traffic')
    call expect(counters%device_waits == 0 .and. abs(counters%kernel_seconds) <= 0, 'no device')
    call expect(counters%single_flop > 0 .and. counters%single_flop < counters%flop, 'precisions')
    calls = 0
    do i = 1, counters%timers
      call salvo_context_get_timer(context, i, timer)
      if (timer%name == 'salvo_multiply') calls = timer%calls
      call expect(timer%self_seconds <= timer%total_seconds, 'timers')
    end do
    call expect(calls == multiplications .and. calls > 20 .and. depth == 0, 'regions')
    flop = 0
    do i = 1, counters%providers
      call salvo_context_get_provider(context, i, provider)
      if (provider%name == 'portable') flop = provider%flop
    end do
    call expect(flop > 0 .and. abs(flop - counters%flop) < 1, 'the chosen kernels')
    products = 0
    do i = 1, counters%shapes
      call salvo_context_get_shape(context, i, shape)
      if (max(shape%m, shape%n, shape%k) <= 13) products = products + shape%products
    end do
    call expect(products > counters%products/2 .and. products <= counters%products, 'shapes')

    call salvo_context_reserve(context, SALVO_MEMORY_HOST, 2_c_int64_t**27)
    call salvo_context_get_memory(context, SALVO_MEMORY_HOST, before)
    call salvo_context_trim(context)
    call salvo_context_get_memory(context, SALVO_MEMORY_HOST, after)
    call expect(before%reserved >= 2**27 .and. after%reserved < before%reserved, 'reserve and trim')
    call expect(after%used > 0 .and. after%system_frees > before%system_frees, 'memory')
    call salvo_context_report(context, scratch)
    call expect(heading_has('SALVO STATISTICS'), 'the report')
  end subroutine
end program
