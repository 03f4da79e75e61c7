/* The refs travel first, and then their values. */
#include "matrix/route.h"

#include "base/tuning.h"
#include "device/axpys.h"

/* Where each peer's part starts in what is sent, or received. */
struct traffic {
  int64_t *refs, *bytes;
};

enum { REFS, BYTES, SIZES };

struct routing {
  struct comm *comm;
  struct ref_list *list;
  struct block_shapes shapes;
  struct device *device; /* where the outgoing values are gathered */
  struct scope scope;
  struct traffic sent, received;
  int64_t largest[SIZES]; /* of any part */
  struct dual_buffer outgoing;
  struct block_ref *arrived;
};

static int64_t value_bytes(const struct routing *routing, const struct block_ref *ref) {
  if (ref->home == HOME_NOWHERE) return 0;
  return type_bytes(routing->shapes.type) * routing->shapes.rows[ref->row] *
         routing->shapes.cols[ref->col];
}

static void gather_values(const struct routing *routing) {
  const struct ref_list *list = routing->list;
  const struct comm *comm = routing->comm;
  const struct axpy_queue queue = axpy_queue_open(
      routing->device, routing->shapes.type, dual_memory(&routing->outgoing, routing->device),
      refs_memory(list, HOME_STORED, routing->device), salvo_real(1));
#pragma omp parallel for schedule(dynamic) num_threads(queue.threads)
  for (int peer = 0; peer < comm->size; peer++) {
    int64_t to = routing->sent.bytes[peer];
    for (int64_t i = routing->sent.refs[peer]; to < routing->sent.bytes[peer + 1]; i++) {
      const struct block_ref *ref = &list->refs[i];
      if (ref->home != HOME_NOWHERE)
        axpy_queue_add(&queue, (struct axpy){.to = to,
                                             .from = ref->offset,
                                             .rows = routing->shapes.rows[ref->row],
                                             .cols = routing->shapes.cols[ref->col]});
      to += value_bytes(routing, ref);
    }
  }
  axpy_queue_close(&queue);
}

static salvo_status make_outgoing(struct routing *routing, int64_t bytes) {
  struct pool *pool = routing->scope.pool;
  if (routing->device && dual_create(&routing->outgoing, pool, routing->device, LABEL_WORK, bytes,
                                     1) != SALVO_SUCCESS) {
    routing->device = NULL;
    TRY(dual_bring(routing->list->stored, NULL));
  }
  if (!routing->device) TRY(dual_create(&routing->outgoing, pool, NULL, LABEL_WORK, bytes, 1));
  gather_values(routing);
  if (!routing->device) return SALVO_SUCCESS;
  return routing->device->feeds_mpi ? device_wait(routing->device)
                                    : dual_bring(&routing->outgoing, NULL);
}

static salvo_status prepare_sending(struct routing *routing) {
  const struct comm *comm = routing->comm;
  struct traffic *sent = &routing->sent, *received = &routing->received;
  sent->refs = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  sent->bytes = SCOPE_ZEROED(&routing->scope, int64_t, comm->size + 1);
  received->refs = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  received->bytes = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  TRY(routing->scope.status);
  TRY(refs_group(routing->list, comm->size, sent->refs));
  for (int peer = 0; peer < comm->size; peer++) {
    for (int64_t i = sent->refs[peer]; peer != comm->rank && i < sent->refs[peer + 1]; i++)
      sent->bytes[peer] += value_bytes(routing, &routing->list->refs[i]);
    /* These two become what is received when the ranks exchange them. */
    received->refs[peer] = sent->refs[peer + 1] - sent->refs[peer];
    received->bytes[peer] = sent->bytes[peer];
    routing->largest[REFS] = max64(routing->largest[REFS], received->refs[peer]);
    routing->largest[BYTES] = max64(routing->largest[BYTES], received->bytes[peer]);
  }
  return make_outgoing(routing, counts_to_starts(sent->bytes, comm->size));
}

static salvo_status prepare_receiving(struct routing *routing) {
  struct pool *pool = routing->scope.pool;
  for (int peer = 0; peer < routing->comm->size; peer++) {
    TRY(comm_check_size(routing->received.refs[peer], routing->largest[REFS], "blocks", peer));
    TRY(comm_check_size(routing->received.bytes[peer], routing->largest[BYTES], "bytes", peer));
  }
  const int64_t refs = counts_to_starts(routing->received.refs, routing->comm->size);
  const int64_t bytes = counts_to_starts(routing->received.bytes, routing->comm->size);
  routing->arrived = host_alloc(pool, LABEL_WORK, refs, SIZEOF(struct block_ref));
  if (!routing->arrived) return SALVO_ERROR_MEMORY;
  struct dual_buffer *incoming = &routing->list->received;
  /* The wait is for whatever used that memory before. */
  if (routing->device && routing->device->feeds_mpi &&
      dual_create(incoming, pool, routing->device, LABEL_WORK, bytes, 1) == SALVO_SUCCESS)
    return device_wait(routing->device);
  return dual_create(incoming, pool, NULL, LABEL_WORK, bytes, 1);
}

/* The starts count in units of `each` bytes. */
static salvo_status exchange(struct comm *comm, const char *outgoing, const int64_t *sent,
                             void *incoming, const int64_t *received, int64_t each) {
  for (int distance = 1; distance < comm->size; distance++) {
    const int to = (comm->rank + distance) % comm->size;
    const int from = (comm->rank + comm->size - distance) % comm->size;
    comm_receive(comm, from, (char *)incoming + received[from] * each,
                 (received[from + 1] - received[from]) * each);
    comm_send(comm, to, outgoing + sent[to] * each, (sent[to + 1] - sent[to]) * each);
  }
  return comm_wait(comm);
}

static void *address_for_mpi(const struct dual_buffer *dual) {
  if (dual->host) return dual->host;
  return dual->owner->acc->call->address(region_memory(dual->device));
}

static void adopt_arrivals(struct routing *routing) {
  struct ref_list *list = routing->list;
  const struct comm *comm = routing->comm;
  const int64_t *first = routing->received.refs;
  copy_bytes(routing->arrived + first[comm->rank], list->refs + routing->sent.refs[comm->rank],
             (first[comm->rank + 1] - first[comm->rank]) * SIZEOF(struct block_ref));
#pragma omp parallel for schedule(dynamic) if (first[comm->size] >= PARALLEL_BLOCKS)
  for (int peer = 0; peer < comm->size; peer++) {
    int64_t offset = routing->received.bytes[peer];
    for (int64_t i = first[peer]; peer != comm->rank && i < first[peer + 1]; i++) {
      struct block_ref *ref = &routing->arrived[i];
      if (ref->home != HOME_NOWHERE) ref->home = HOME_RECEIVED;
      ref->offset = offset;
      offset += value_bytes(routing, ref);
    }
  }
  struct block_ref *departed = list->refs;
  list->refs = routing->arrived;
  list->count = first[comm->size];
  routing->arrived = departed;
}

static salvo_status route(struct routing *routing) {
  struct comm *comm = routing->comm;
  TRY(comm_agree_on_largest(comm, prepare_sending(routing), routing->largest, SIZES));
  TRY(comm_all_to_all(comm, routing->received.refs));
  TRY(comm_all_to_all(comm, routing->received.bytes));
  TRY(comm_agree(comm, prepare_receiving(routing)));
  const salvo_status refs =
      exchange(comm, (const char *)routing->list->refs, routing->sent.refs, routing->arrived,
               routing->received.refs, SIZEOF(struct block_ref));
  const salvo_status values =
      exchange(comm, address_for_mpi(&routing->outgoing), routing->sent.bytes,
               address_for_mpi(&routing->list->received), routing->received.bytes, 1);
  TRY(comm_agree(comm, values != SALVO_SUCCESS ? values : refs));
  adopt_arrivals(routing);
  return SALVO_SUCCESS;
}

salvo_status refs_route(struct comm *comm, struct timers *timers, salvo_status status,
                        struct ref_list *list, struct block_shapes shapes) {
  if (comm->size == 1) return status;
  int64_t moves = false;
  for (int64_t i = 0; status == SALVO_SUCCESS && !moves && i < list->count; i++)
    moves = list->refs[i].key != comm->rank;
  TRY(comm_agree_on_largest(comm, status, &moves, 1));
  if (!moves) return status;

  struct routing routing = {.comm = comm,
                            .list = list,
                            .shapes = shapes,
                            .device = list->place,
                            .scope = scope_open(list->pool, LABEL_WORK)};
  TIMED(timers, TIMER_ROUTE, status = route(&routing));
  host_free(list->pool, routing.arrived);
  dual_release(&routing.outgoing);
  scope_close(&routing.scope);
  return status;
}
