/* The refs travel first, and then their values. */
#include "matrix/route.h"

#include "device/axpys.h"

struct routing {
  struct exchange *exchange;
  struct vicinity vicinity;
  struct ref_list *list;
  struct block_shapes shapes;
  struct device *device; /* where the outgoing values are gathered */
  struct scope scope;
  int64_t *first_ref, *first_byte; /* of what goes to each rank */
  struct dual_buffer outgoing;
  struct block_ref *arrived;
  int64_t arrived_count;
};

static int64_t value_bytes(const struct routing *routing, const struct block_ref *ref) {
  if (ref->home == HOME_NOWHERE) return 0;
  return type_bytes(routing->shapes.type) * routing->shapes.rows[ref->row] *
         routing->shapes.cols[ref->col];
}

static void gather_values(const struct routing *routing) {
  const struct ref_list *list = routing->list;
  const struct comm *comm = routing->exchange->comm;
  const struct axpy_queue queue = axpy_queue_open(
      routing->device, routing->shapes.type, dual_memory(&routing->outgoing, routing->device),
      refs_memory(list, HOME_STORED, routing->device), salvo_real(1));
#pragma omp parallel for schedule(dynamic) num_threads(queue.threads)
  for (int peer = 0; peer < comm->size; peer++) {
    int64_t to = routing->first_byte[peer];
    for (int64_t i = routing->first_ref[peer]; to < routing->first_byte[peer + 1]; i++) {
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
  const struct comm *comm = routing->exchange->comm;
  int64_t *refs = routing->first_ref = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  int64_t *bytes = routing->first_byte = SCOPE_ZEROED(&routing->scope, int64_t, comm->size + 1);
  TRY(routing->scope.status);
  TRY(refs_group(routing->list, comm->size, refs));
  for (int peer = 0; peer < comm->size; peer++)
    for (int64_t i = refs[peer]; peer != comm->rank && i < refs[peer + 1]; i++)
      bytes[peer] += value_bytes(routing, &routing->list->refs[i]);
  return make_outgoing(routing, counts_to_starts(bytes, comm->size));
}

/* The starts count in units of `each` bytes. Without them, nothing is sent. */
static int64_t offer(const struct routing *routing, const void *outgoing, const int64_t *starts,
                     int64_t each) {
  struct exchange *exchange = routing->exchange;
  const struct comm *comm = exchange->comm;
  exchange_begin(exchange);
  for (int peer = 0; peer < comm->size; peer++) {
    const int distance = circular_distance(peer, comm->rank, comm->size);
    exchange->with[peer].is_peer =
        distance <= routing->vicinity.reach && distance % routing->vicinity.stride == 0;
    if (starts)
      exchange->with[peer].sent = (salvo_range){starts[peer] * each, starts[peer + 1] * each};
  }
  return exchange_offer(exchange, outgoing);
}

static salvo_status take_room_for_refs(struct routing *routing, int64_t bytes) {
  routing->arrived = host_alloc(routing->scope.pool, LABEL_WORK, bytes, 1);
  routing->arrived_count = bytes / SIZEOF(struct block_ref);
  return routing->arrived ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

static salvo_status take_room_for_values(const struct routing *routing, int64_t bytes) {
  struct pool *pool = routing->scope.pool;
  struct dual_buffer *incoming = &routing->list->received;
  /* The wait is for whatever used that memory before. */
  if (routing->device && routing->device->feeds_mpi &&
      dual_create(incoming, pool, routing->device, LABEL_WORK, bytes, 1) == SALVO_SUCCESS)
    return device_wait(routing->device);
  return dual_create(incoming, pool, NULL, LABEL_WORK, bytes, 1);
}

static void *address_for_mpi(const struct dual_buffer *dual) {
  if (dual->host || !dual->device) return dual->host;
  return dual->owner->acc->call->address(region_memory(dual->device));
}

/* The values will arrive in the order of their refs. */
static void point_at_arrivals(const struct routing *routing) {
  const struct exchange *exchange = routing->exchange;
  const salvo_range own = exchange->with[exchange->comm->rank].received;
  for (int64_t i = 0, offset = 0; i < routing->arrived_count; i++) {
    struct block_ref *ref = &routing->arrived[i];
    if (i * SIZEOF(*ref) >= own.begin && i * SIZEOF(*ref) < own.end) continue;
    if (ref->home != HOME_NOWHERE) ref->home = HOME_RECEIVED;
    ref->offset = offset;
    offset += value_bytes(routing, ref);
  }
}

static void route(struct routing *routing) {
  struct exchange *exchange = routing->exchange;
  struct ref_list *list = routing->list;
  EXCHANGE_TRY(exchange, prepare_sending(routing));
  /* Refs that have gone out are followed by their values, whatever fails in between. */
  const bool sends = exchange->status == SALVO_SUCCESS;
  int64_t bytes = offer(routing, list->refs, sends ? routing->first_ref : NULL, sizeof *list->refs);
  EXCHANGE_TRY(exchange, take_room_for_refs(routing, bytes));
  exchange_complete(exchange, list->refs, routing->arrived);
  if (exchange->status == SALVO_SUCCESS) point_at_arrivals(routing);

  const void *values = address_for_mpi(&routing->outgoing);
  bytes = offer(routing, values, sends ? routing->first_byte : NULL, 1);
  EXCHANGE_TRY(exchange, take_room_for_values(routing, bytes));
  exchange_complete(exchange, values, address_for_mpi(&list->received));
  if (exchange->status != SALVO_SUCCESS) return;
  struct block_ref *departed = list->refs;
  list->refs = routing->arrived;
  list->count = routing->arrived_count;
  routing->arrived = departed;
}

void refs_route_within(struct exchange *exchange, struct vicinity vicinity, struct timers *timers,
                       struct ref_list *list, struct block_shapes shapes) {
  if (vicinity.reach == 0) return;
  struct routing routing = {.exchange = exchange,
                            .vicinity = vicinity,
                            .list = list,
                            .shapes = shapes,
                            .device = list->place,
                            .scope = scope_open(list->pool, LABEL_WORK)};
  TIMED(timers, TIMER_ROUTE, route(&routing));
  host_free(list->pool, routing.arrived);
  dual_release(&routing.outgoing);
  scope_close(&routing.scope);
}

salvo_status refs_route(struct comm *comm, struct timers *timers, salvo_status status,
                        struct ref_list *list, struct block_shapes shapes) {
  if (comm->size == 1) return status;
  struct scope scope = scope_open(list->pool, LABEL_WORK);
  struct exchange exchange = {0};
  int64_t reach = 0;
  if (status == SALVO_SUCCESS) {
    exchange = exchange_open(comm, &scope);
    status = scope.status;
    for (int64_t i = 0; i < list->count && reach < comm->size / 2; i++)
      reach = max64(reach, circular_distance(list->refs[i].key, comm->rank, comm->size));
  }
  status = keeping_failure(comm_agree_on_largest(comm, status, &reach, 1), status);
  if (status == SALVO_SUCCESS && reach > 0) {
    refs_route_within(&exchange, (struct vicinity){(int)reach, 1}, timers, list, shapes);
    status = comm_agree(comm, exchange.status);
  }
  scope_close(&scope);
  return status;
}
