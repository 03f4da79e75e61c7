#include "context/devices.h"

#include "base/tuning.h"
#include "device/find.h"
#include "device/life_cycle.h"
#include "device/memory.h"

#include <stdio.h>

/* Where no launcher tells, all of the job's ranks may be on this node, up to this many. */
enum { PRESUMED_RANKS_ON_NODE = 256 };

/* The place among all of the job's ranks on the node, of which `inside` are in the communicator. */
static struct node_place find_place(const struct comm *comm, int inside, bool may_call_mpi) {
  int rank = 0, size = 1;
  if (may_call_mpi) comm_find_in_world(&rank, &size);
  struct node_place place;
  const int most = may_call_mpi ? (int)min64(size, MOST_RANKS_ON_NODE) : MOST_RANKS_ON_NODE;
  if (launcher_find_place(inside, most, &place)) return place;
  if (comm->size >= size) return (struct node_place){0};
  return (struct node_place){rank % PRESUMED_RANKS_ON_NODE,
                             (int)min64(size, PRESUMED_RANKS_ON_NODE)};
}

static salvo_status share_out(salvo_context *context, bool may_call_mpi,
                              struct device_search *search) {
  struct device *device = &context->device;
  struct comm *comm = &context->comm;
  TRY(comm_count_on_node(comm, 0, &search->turn.rank, &search->turn.ranks));
  const struct node_place place = find_place(comm, search->turn.ranks, may_call_mpi);
  device->has_ranks_outside = place.ranks > search->turn.ranks;
  if (device->has_ranks_outside) search->turn = place;
  const salvo_status status = device_find(device, search);
  /* Of a device that was not taken in turn, any other rank may have chosen the same. */
  if (device->acc)
    claim_make(&device->claim, place, device->info.identity,
               search->is_in_turn ? search->candidates : 1);
  TRY(comm_agree(comm, status));
  int ignored = 0;
  return comm_count_on_node(comm, device->acc ? device->info.identity : 0, &ignored,
                            &device->sharers_inside);
}

/* Any CUDA call makes device 0 current, also one inside MPI_Init(). Of the ranks outside, only
 * those count that have claimed it, as the host may give the others any device. The last to come
 * sees them all, and the first to see too many speaks for the node. */
static void note_crowding(const struct device *device, struct device_search *search) {
  const int claimed = device->has_ranks_outside ? claim_count_present(&device->claim) : 0;
  const int sharers = (int)max64(device->sharers_inside, claimed);
  if (sharers <= ceil_div(search->turn.ranks, search->candidates)) return;
  if (device->has_ranks_outside && !claim_take_word(&device->claim)) return;
  snprintf(search->unused_gpu, sizeof search->unused_gpu,
           "%s%d ranks share device 0 of %d, as the host code or MPI has made it current; choose "
           "each rank's device before the context is created, or set SALVO_DEVICE",
           sharers < search->turn.ranks && device->has_ranks_outside ? "at least " : "", sharers,
           search->candidates);
}

/* One warning for the context, from the first rank that has a cause. */
static salvo_status warn_of_unused_gpu(salvo_context *context, struct device_search *search) {
  const struct device *device = &context->device;
  struct comm *comm = &context->comm;
  if (device->acc && search->is_hosts_choice && device->number == 0) note_crowding(device, search);
  int64_t from_the_end = *search->unused_gpu ? comm->size - comm->rank : 0;
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &from_the_end, 1));
  if (from_the_end != comm->size - comm->rank) return SALVO_SUCCESS;
  if (comm->rank == 0)
    settings_warn(device->settings, "%s", search->unused_gpu);
  else
    settings_warn(device->settings, "%s (on rank %d)", search->unused_gpu, comm->rank);
  return SALVO_SUCCESS;
}

/* All ranks cut their panels alike, so the smallest device decides. The cut fixes the order of the
 * sums, so it must not depend on free memory, or on how far other ranks have come. */
static salvo_status size_panels(salvo_context *context, const struct device_search *search) {
  const struct device *device = &context->device;
  int64_t negated_bytes = -INT64_MAX;
  if (device->acc) {
    const int64_t even =
        device->has_ranks_outside ? ceil_div(search->turn.ranks, search->candidates) : 1;
    const int64_t limit = device_full_limit(device, (int)max64(device->sharers_inside, even));
    negated_bytes = -min64(limit / DEVICE_PANELS_PER_LIMIT,
                           device->info.largest_allocation / DEVICE_PANELS_PER_ALLOCATION);
  }
  TRY(comm_reduce_integers(&context->comm, REDUCE_MAX, &negated_bytes, 1));
  context->any_rank_has_device = negated_bytes != -INT64_MAX;
  if (context->any_rank_has_device)
    context->settings.panel_bytes =
        min64(max64(-negated_bytes, SMALLEST_DEVICE_PANEL_BYTES), LARGEST_DEVICE_PANEL_BYTES);
  return SALVO_SUCCESS;
}

/* Stream-ordered memory has no IPC handles, on which GPU-aware MPIs rely. */
static bool can_feed_mpi(const struct device *device, const struct comm *comm) {
  const char *obstacle = !device->acc->call->address                  ? "this back end"
                         : device->allocator == SALVO_ALLOCATOR_ASYNC ? "the async allocator"
                                                                      : NULL;
  if (device->settings->options.gpu_aware_mpi == SALVO_ON && obstacle && comm->rank == 0)
    settings_warn(device->settings,
                  "MPI is never handed memory of %s, so SALVO_GPU_AWARE_MPI=on has no effect",
                  obstacle);
  return comm->size > 1 && !obstacle;
}

/* A transfer needs the support of both sides. Within a node the receiver opens the sender's memory,
 * which fails where each rank is shown only its own GPU, as by Slurm's --gpus-per-task. */
static salvo_status decide_on_feeding_mpi(salvo_context *context,
                                          const struct device_search *search) {
  struct device *device = &context->device;
  struct comm *comm = &context->comm;
  const salvo_switch aware = context->settings.options.gpu_aware_mpi;
  device->feeds_mpi = device->acc && can_feed_mpi(device, comm) && aware != SALVO_OFF;
  if (aware != SALVO_AUTO) return SALVO_SUCCESS;
  int64_t has_doubt = !device->feeds_mpi || !comm_takes_cuda_memory(comm);
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &has_doubt, 1));
  if (!has_doubt) {
    int ignored = 0, on_node = 0, with_same_view = 0;
    TRY(comm_count_on_node(comm, 0, &ignored, &on_node));
    TRY(comm_count_on_node(comm, search->view, &ignored, &with_same_view));
    has_doubt = with_same_view != on_node;
    TRY(comm_reduce_integers(comm, REDUCE_MAX, &has_doubt, 1));
  }
  device->feeds_mpi = !has_doubt;
  return SALVO_SUCCESS;
}

salvo_status context_open_device(salvo_context *context, bool may_call_mpi) {
  struct device *device = &context->device;
  struct settings *settings = &context->settings;
  *device =
      (struct device){.settings = settings, .timers = &context->timers, .host = &context->host};
  struct device_search search = {0};
  TRY(share_out(context, may_call_mpi, &search));
  TRY(comm_agree(&context->comm, device->acc ? device_start(device) : SALVO_SUCCESS));
  TRY(warn_of_unused_gpu(context, &search));
  TRY(decide_on_feeding_mpi(context, &search));
  return size_panels(context, &search);
}

static bool reviews_feeding_mpi(const salvo_context *context) {
  return context->device.feeds_mpi && context->settings.options.gpu_aware_mpi == SALVO_AUTO;
}

void context_settle_feeding_mpi(salvo_context *context, bool any_has_given_up) {
  if (reviews_feeding_mpi(context) && any_has_given_up) context->device.feeds_mpi = false;
}

salvo_status context_review_feeding_mpi(salvo_context *context) {
  int64_t any_has_given_up = context->device.is_given_up;
  if (reviews_feeding_mpi(context))
    TRY(comm_reduce_integers(&context->comm, REDUCE_MAX, &any_has_given_up, 1));
  context_settle_feeding_mpi(context, any_has_given_up);
  return SALVO_SUCCESS;
}
