! One rank's counters, timers and memory figures.
module salvo_statistics
  use salvo_c_functions
  use salvo_contexts
  use salvo_errors
  use salvo_strings
  implicit none
  private
  public :: salvo_counters, salvo_timer_stats, salvo_provider_stats, salvo_shape_stats
  public :: salvo_memory_stats
  public :: salvo_context_get_counters, salvo_context_get_timer, salvo_context_get_provider
  public :: salvo_context_get_shape, salvo_context_get_memory

  type :: salvo_counters
    integer(c_int64_t) :: multiplies, products
    real(c_double) :: flop
    integer(c_int64_t) :: bytes_sent, messages_sent, bytes_to_device, bytes_from_device
    integer(c_int64_t) :: value_bytes_to_device, value_bytes_from_device, profiler_bytes
    integer :: timers, providers, shapes
    character(:), allocatable :: backend
    integer(c_int64_t) :: device_waits = 0
    real(c_double) :: kernel_seconds = 0, single_flop = 0
    integer(c_int64_t) :: all_bytes_sent = 0, reductions = 0
  end type

  type :: salvo_timer_stats
    integer(c_int64_t) :: calls
    real(c_double) :: self_seconds, total_seconds
    character(:), allocatable :: name
  end type

  type :: salvo_provider_stats
    real(c_double) :: flop
    character(:), allocatable :: name
  end type

  type :: salvo_shape_stats
    integer(c_int64_t) :: m, n, k, products
  end type

  type :: salvo_memory_stats
    integer(c_int64_t) :: used, peak_used, reserved, peak_reserved, requests
    integer(c_int64_t) :: system_allocations, system_frees
    real(c_double) :: system_seconds
    integer(c_int64_t) :: last_growth
  end type

contains

  subroutine salvo_context_get_counters(context, counters, stat)
    type(salvo_context), intent(in) :: context
    type(salvo_counters), intent(out) :: counters
    integer, intent(out), optional :: stat
    type(c_counters) :: c
    c%size = c_sizeof(c)
    if (.not. succeeded(c_context_get_counters(context%handle, c), stat)) return
    counters = salvo_counters(c%multiplies, c%products, c%flop, c%bytes_sent, c%messages_sent, &
                              c%bytes_to_device, c%bytes_from_device, c%value_bytes_to_device, &
                              c%value_bytes_from_device, c%profiler_bytes, c%timers, c%providers, &
                              int(c%shapes))
    counters%backend = from_c(c%backend)
    counters%device_waits = c%device_waits
    counters%kernel_seconds = c%kernel_seconds
    counters%single_flop = c%single_flop
    counters%all_bytes_sent = c%all_bytes_sent
    counters%reductions = c%reductions
  end subroutine

  subroutine salvo_context_get_timer(context, index, stats, stat)
    type(salvo_context), intent(in) :: context
    integer, intent(in) :: index
    type(salvo_timer_stats), intent(out) :: stats
    integer, intent(out), optional :: stat
    type(c_timer_stats) :: c
    if (.not. succeeded(c_context_get_timer(context%handle, index - 1, c), stat)) return
    stats = salvo_timer_stats(c%calls, c%self_seconds, c%total_seconds)
    stats%name = from_c(c%name)
  end subroutine

  subroutine salvo_context_get_provider(context, index, stats, stat)
    type(salvo_context), intent(in) :: context
    integer, intent(in) :: index
    type(salvo_provider_stats), intent(out) :: stats
    integer, intent(out), optional :: stat
    type(c_provider_stats) :: c
    if (.not. succeeded(c_context_get_provider(context%handle, index - 1, c), stat)) return
    stats%flop = c%flop
    stats%name = from_c(c%name)
  end subroutine

  subroutine salvo_context_get_shape(context, index, stats, stat)
    type(salvo_context), intent(in) :: context
    integer, intent(in) :: index
    type(salvo_shape_stats), intent(out) :: stats
    integer, intent(out), optional :: stat
    type(c_shape_stats) :: c
    if (.not. succeeded(c_context_get_shape(context%handle, index - 1_c_int64_t, c), stat)) return
    stats = salvo_shape_stats(c%m, c%n, c%k, c%products)
  end subroutine

  subroutine salvo_context_get_memory(context, space, stats, stat)
    type(salvo_context), intent(in) :: context
    integer, intent(in) :: space
    type(salvo_memory_stats), intent(out) :: stats
    integer, intent(out), optional :: stat
    type(c_memory_stats) :: c
    if (.not. succeeded(c_context_get_memory(context%handle, space, c), stat)) return
    stats = salvo_memory_stats(c%used, c%peak_used, c%reserved, c%peak_reserved, c%requests, &
                               c%system_allocations, c%system_frees, c%system_seconds, &
                               c%last_growth)
  end subroutine
end module
