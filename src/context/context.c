#include "context/context.h"

#include "base/tuning.h"
#include "context/devices.h"
#include "device/life_cycle.h"
#include "device/memory.h"

#include <stdlib.h>

static salvo_status set_up(salvo_context *context, const salvo_context_options *theirs) {
  TRY(settings_load(&context->settings, theirs));
  const salvo_context_options *options = &context->settings.options;
  TRY(cpu_init(&context->cpu, options->kernels));
  context->timers = (struct timers){.on_start = options->on_region_start,
                                    .on_stop = options->on_region_stop,
                                    .user = options->user};
  context->poller =
      (struct poller){.on_poll = options->on_poll, .user = options->user, .interval = POLL_SECONDS};
  return SALVO_SUCCESS;
}

static void tear_down(salvo_context *context) {
  device_close(&context->device);
  pool_destroy(&context->host);
  comm_close(&context->comm);
  free(context);
}

/* The device's number, the limits and the paths are each rank's own. */
static salvo_status agree_on_settings(struct comm *comm, const salvo_context_options *options) {
  const struct call call = {
      "salvo_context_create_mpi",
      {words_argument("SALVO_BACKEND", backend_name(options->backend)),
       words_argument("SALVO_KERNELS", kernels_name(options->kernels)),
       words_argument("SALVO_DEVICE_ALLOCATOR", allocator_name(options->device_allocator)),
       words_argument("SALVO_GPU_AWARE_MPI", switch_name(options->gpu_aware_mpi)),
       real_argument("SALVO_RESIZE_FACTOR", options->resize_factor)}};
  return comm_begin_call(comm, SALVO_SUCCESS, &call);
}

static void warn_of_kernels(const salvo_context *context, const char *why) {
  settings_warn(&context->settings, "salvo's own kernels take the place of `%s`, as %s",
                kernels_name(context->settings.options.kernels), why);
}

/* Collective. All ranks usually have the same cause, so rank 0 speaks for them. */
static void warn_once_of_kernels(salvo_context *context) {
  const char *why = context->cpu.why_replaced;
  context->cpu.why_replaced = NULL;
  const salvo_status status =
      comm_agree(&context->comm, why ? FAIL(SALVO_ERROR_UNAVAILABLE, "%s", why) : SALVO_SUCCESS);
  if (status == SALVO_ERROR_UNAVAILABLE && context->comm.rank == 0)
    warn_of_kernels(context, salvo_error_message());
}

static salvo_status create(const int *communicator, const salvo_context_options *options,
                           salvo_context **result) {
  if (result) *result = NULL;
  struct comm comm;
  TRY(comm_open(&comm, communicator));
  salvo_context *context = calloc(1, sizeof *context);
  salvo_status status =
      comm_agree(&comm, !result    ? FAIL(SALVO_ERROR_ARGUMENT, "`context` is NULL")
                        : !context ? FAIL(SALVO_ERROR_MEMORY,
                                          "no memory for a context of %zu bytes", sizeof *context)
                                   : set_up(context, options));
  if (status == SALVO_SUCCESS) status = agree_on_settings(&comm, &context->settings.options);
  if (status != SALVO_SUCCESS) {
    comm_close(&comm);
    free(context);
    return status;
  }
  context->comm = comm;
  if (context->settings.options.kernels > SALVO_KERNELS_AVX512) warn_once_of_kernels(context);
  pool_init(&context->host, host_backing(), context->settings.options.resize_factor,
            context->settings.options.host_limit, &context->timers);
  if (comm.rank == 0) settings_warn_of_unknown(&context->settings);
  status = context_open_device(context, communicator != NULL);
  if (status == SALVO_SUCCESS)
    *result = context;
  else
    tear_down(context);
  return status;
}

salvo_status salvo_context_create(const salvo_context_options *options, salvo_context **context) {
  return create(NULL, options, context);
}

salvo_status salvo_context_create_mpi(int communicator, const salvo_context_options *options,
                                      salvo_context **context) {
  return create(&communicator, options, context);
}

salvo_status salvo_context_destroy(salvo_context *context) {
  if (!context) return SALVO_SUCCESS;
  TRY(comm_check_thread(&context->comm));
  /* A rank that gives up early stays here and fails the others' calls, until they come too. */
  salvo_status status = SALVO_ERROR_ARGUMENT;
  while (status == SALVO_ERROR_ARGUMENT)
    status = comm_begin_call(&context->comm, SALVO_SUCCESS, &(struct call){.name = __func__});
  if (status == SALVO_SUCCESS) status = salvo_context_report(context, context->settings.report);
  tear_down(context);
  return status;
}

void context_enter(salvo_context *context, enum timer timer) {
  team_guard_begin(&context->team_guard, &context->settings);
  timer_start(&context->timers, timer);
}

void context_leave(salvo_context *context) {
  timer_stop(&context->timers);
  team_guard_end(&context->team_guard);
  /* Memory was limited after the context had been created. */
  if (context->cpu.why_replaced) warn_of_kernels(context, context->cpu.why_replaced);
  context->cpu.why_replaced = NULL;
}

salvo_status context_choose_engine(salvo_context *context, salvo_type type,
                                   const struct engine **engine) {
  TRY(gpu_begin(context_resources(context), type));
  *engine = device_is_usable(&context->device) ? &gpu_engine : &cpu_engine;
  return SALVO_SUCCESS;
}

int salvo_context_rank(const salvo_context *context) {
  return context ? context->comm.rank : -1;
}

int salvo_context_ranks(const salvo_context *context) {
  return context ? context->comm.size : 0;
}

salvo_status salvo_context_reserve(salvo_context *context, salvo_memory_space space,
                                   int64_t bytes) {
  REQUIRE_POINTER(context);
  if ((unsigned)space >= MEMORY_SPACES)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_memory_space", (int)space);
  if (space != SALVO_MEMORY_HOST && !device_is_usable(&context->device)) return SALVO_SUCCESS;
  if (space == SALVO_MEMORY_DEVICE) device_update_limit(&context->device);
  return pool_reserve(context_pool(context, (int)space), bytes);
}

salvo_status salvo_context_trim(salvo_context *context) {
  REQUIRE_POINTER(context);
  for (int side = 0; side < SIDES; side++)
    for (int i = 0; i < PANEL_BUFFERS; i++)
      buffer_release(&context->host, &context->panels[side][i]);
  device_trim(&context->device);
  pool_trim(&context->host);
  return SALVO_SUCCESS;
}
