! Contexts with their callbacks, and what the library and the machine offer.
module salvo_contexts
  use, intrinsic :: iso_fortran_env, only: output_unit
  use salvo_c_functions
  use salvo_errors
  use salvo_strings
  implicit none
  private
  public :: salvo_context, salvo_callback, salvo_device_info
  public :: salvo_version, salvo_features, salvo_device_count, salvo_get_device
  public :: salvo_context_create, salvo_context_destroy, salvo_context_rank, salvo_context_ranks
  public :: salvo_context_reserve, salvo_context_trim, salvo_context_report

  abstract interface
    subroutine salvo_callback(text)
      character(*), intent(in) :: text
    end subroutine
  end interface

  type :: callbacks
    procedure(salvo_callback), pointer, nopass :: on_warning => null()
    procedure(salvo_callback), pointer, nopass :: on_region_start => null()
    procedure(salvo_callback), pointer, nopass :: on_region_stop => null()
  end type

  type :: salvo_context
    type(c_ptr) :: handle = c_null_ptr
    type(callbacks), pointer, private :: callbacks => null()
  end type

  type :: salvo_device_info
    integer :: backend, number
    integer(c_int64_t) :: memory_bytes
    character(:), allocatable :: name, problem
    logical :: is_gpu
  end type

  ! MPI prescribes this definition, and BIND(C) types of one name and content are the same type. So
  ! this is mpi_f08's communicator, and yet the library needs no MPI module.
  type, bind(C) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  interface salvo_context_create
    module procedure create, create_f08
  end interface

contains

  function salvo_version() result(text)
    character(:), allocatable :: text
    text = from_c(c_version())
  end function

  function salvo_features() result(text)
    character(:), allocatable :: text
    text = from_c(c_features())
  end function

  integer function salvo_device_count()
    salvo_device_count = c_device_count()
  end function

  subroutine salvo_get_device(index, info, stat)
    integer, intent(in) :: index
    type(salvo_device_info), intent(out) :: info
    integer, intent(out), optional :: stat
    type(c_device_info), target :: c
    if (.not. succeeded(c_get_device(index - 1, c), stat)) return
    info%backend = c%backend
    info%number = c%number
    info%memory_bytes = c%memory_bytes
    info%name = from_c(c_loc(c%name))
    info%problem = from_c(c_loc(c%problem))
    info%is_gpu = c%is_gpu /= 0
  end subroutine

  subroutine relay_warning(text, user) bind(C, name='')
    type(c_ptr), value :: text, user
    type(callbacks), pointer :: host
    call c_f_pointer(user, host)
    call host%on_warning(from_c(text))
  end subroutine

  subroutine relay_region_start(text, user) bind(C, name='')
    type(c_ptr), value :: text, user
    type(callbacks), pointer :: host
    call c_f_pointer(user, host)
    call host%on_region_start(from_c(text))
  end subroutine

  subroutine relay_region_stop(text, user) bind(C, name='')
    type(c_ptr), value :: text, user
    type(callbacks), pointer :: host
    call c_f_pointer(user, host)
    call host%on_region_stop(from_c(text))
  end subroutine

  subroutine create(context, comm, backend, kernels, resize_factor, host_limit, report, device, &
                    device_allocator, gpu_aware_mpi, pinned_limit, device_limit, on_warning, &
                    on_region_start, on_region_stop, kernel_cache, mixed_precision, stat)
    integer, intent(in), optional :: comm
    include 'context_arguments.inc'
    type(c_context_options) :: options
    character(kind=c_char), allocatable, target :: report_copy(:), cache_copy(:)
    integer(c_int), target :: device_copy
    integer(c_int) :: status

    options%size = c_sizeof(options)
    if (present(backend)) options%backend = backend
    if (present(kernels)) options%kernels = kernels
    if (present(resize_factor)) options%resize_factor = resize_factor
    if (present(host_limit)) options%host_limit = host_limit
    if (present(report)) call hold_for_c(report, report_copy, options%report)
    if (present(device)) device_copy = device
    if (present(device)) options%device = c_loc(device_copy)
    if (present(device_allocator)) options%device_allocator = device_allocator
    if (present(gpu_aware_mpi)) options%gpu_aware_mpi = gpu_aware_mpi
    if (present(mixed_precision)) options%mixed_precision = mixed_precision
    if (present(pinned_limit)) options%pinned_limit = pinned_limit
    if (present(device_limit)) options%device_limit = device_limit
    if (present(kernel_cache)) call hold_for_c(kernel_cache, cache_copy, options%kernel_cache)

    allocate (context%callbacks)
    options%user = c_loc(context%callbacks)
    if (present(on_warning)) then
      context%callbacks%on_warning => on_warning
      options%on_warning = c_funloc(relay_warning)
    end if
    if (present(on_region_start)) then
      context%callbacks%on_region_start => on_region_start
      options%on_region_start = c_funloc(relay_region_start)
    end if
    if (present(on_region_stop)) then
      context%callbacks%on_region_stop => on_region_stop
      options%on_region_stop = c_funloc(relay_region_stop)
    end if

    if (present(comm)) then
      status = c_context_create_mpi(comm, options, context%handle)
    else
      status = c_context_create(options, context%handle)
    end if
    if (.not. succeeded(status, stat)) deallocate (context%callbacks)
  end subroutine

  subroutine create_f08(context, comm, backend, kernels, resize_factor, host_limit, report, &
                        device, device_allocator, gpu_aware_mpi, pinned_limit, device_limit, &
                        on_warning, on_region_start, on_region_stop, kernel_cache, &
                        mixed_precision, stat)
    type(MPI_Comm), intent(in) :: comm
    include 'context_arguments.inc'
    call create(context, comm%MPI_VAL, backend, kernels, resize_factor, host_limit, report, &
                device, device_allocator, gpu_aware_mpi, pinned_limit, device_limit, on_warning, &
                on_region_start, on_region_stop, kernel_cache, mixed_precision, stat)
  end subroutine

  ! C writes the report through a buffer of its own, which must not overtake the host's.
  subroutine flush_output()
    integer :: ignored
    flush (output_unit, iostat=ignored)
  end subroutine

  subroutine salvo_context_destroy(context, stat)
    type(salvo_context), intent(inout) :: context
    integer, intent(out), optional :: stat
    call flush_output()
    call conclude(c_context_destroy(context%handle), stat)
    context%handle = c_null_ptr
    if (associated(context%callbacks)) deallocate (context%callbacks)
  end subroutine

  subroutine salvo_context_report(context, destination, stat)
    type(salvo_context), intent(in) :: context
    character(*), intent(in) :: destination
    integer, intent(out), optional :: stat
    call flush_output()
    call conclude(c_context_report(context%handle, to_c(destination)), stat)
  end subroutine

  integer function salvo_context_rank(context)
    type(salvo_context), intent(in) :: context
    salvo_context_rank = c_context_rank(context%handle)
  end function

  integer function salvo_context_ranks(context)
    type(salvo_context), intent(in) :: context
    salvo_context_ranks = c_context_ranks(context%handle)
  end function

  subroutine salvo_context_reserve(context, space, bytes, stat)
    type(salvo_context), intent(in) :: context
    integer, intent(in) :: space
    integer(c_int64_t), intent(in) :: bytes
    integer, intent(out), optional :: stat
    call conclude(c_context_reserve(context%handle, space, bytes), stat)
  end subroutine

  subroutine salvo_context_trim(context, stat)
    type(salvo_context), intent(in) :: context
    integer, intent(out), optional :: stat
    call conclude(c_context_trim(context%handle), stat)
  end subroutine
end module
