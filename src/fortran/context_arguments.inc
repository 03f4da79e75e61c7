    ! The arguments of salvo_context_create, but for the communicator.
    type(salvo_context), intent(out) :: context
    integer, intent(in), optional :: backend, kernels, device, device_allocator, gpu_aware_mpi
    integer, intent(in), optional :: mixed_precision
    real(c_double), intent(in), optional :: resize_factor
    integer(c_int64_t), intent(in), optional :: host_limit, pinned_limit, device_limit
    character(*), intent(in), optional :: report, kernel_cache
    procedure(salvo_callback), optional :: on_warning, on_region_start, on_region_stop
    integer, intent(out), optional :: stat
