#include "matrix/halo.h"

#include "base/element.h"
#include "matrix/route.h"

/* A link's near end is in a footprint or a share, and its far end in the other, or in messages. */
enum end { NEAR, FAR, ENDS };

struct link {
  int64_t first[ENDS], elements;
};

struct peer {
  int rank;
  int64_t first, elements; /* among the messages' values */
};

/* ---- Planning ---- */

static void add_link(struct links *links, struct link link) {
  struct link *last = links->count > 0 ? &links->list[links->count - 1] : NULL;
  if (last && last->first[NEAR] + last->elements == link.first[NEAR] &&
      last->first[FAR] + last->elements == link.first[FAR])
    last->elements += link.elements;
  else
    links->list[links->count++] = link;
}

/* A request is a ref without values, whose row is a line of the set. The requests are grouped by
 * their column, which is the other rank. */
static salvo_status plan_messages(const struct ref_list *requests, const struct line_set *set,
                                  salvo_type type, struct scope *scope, struct messages *messages) {
  const struct block_ref *refs = requests->refs;
  int64_t peers = 0, elements = 0;
  for (int64_t i = 0; i < requests->count; i++) peers += i == 0 || refs[i].col != refs[i - 1].col;
  messages->peers = SCOPE_NEW(scope, struct peer, peers);
  messages->links.list = SCOPE_NEW(scope, struct link, requests->count);
  TRY(scope->status);
  for (int64_t i = 0; i < requests->count; i++) {
    const int64_t line = line_set_find(set, refs[i].row), size = line_set_size(set, line);
    if (i == 0 || refs[i].col != refs[i - 1].col)
      messages->peers[messages->peer_count++] = (struct peer){refs[i].col, elements, 0};
    messages->peers[messages->peer_count - 1].elements += size;
    add_link(&messages->links, (struct link){{set->first[line], elements}, size});
    elements += size;
  }
  messages->values = scope_alloc(scope, elements, type_bytes(type));
  return scope->status;
}

/* Plans the footprint's side, and leaves the requests ready to go to the homes. */
static salvo_status make_requests(const struct homes *homes, const struct line_set *footprint,
                                  struct scope *scope, struct halo *halo,
                                  struct ref_list *requests) {
  const int rank = halo->comm->rank;
  int64_t foreign = 0;
  for (int64_t line = 0; line < footprint->count; line++)
    foreign += home_of(homes, footprint->global[line]) != rank;
  halo->own.list = SCOPE_NEW(scope, struct link, footprint->count - foreign);
  TRY(scope->status);
  TRY(refs_create(scope->pool, foreign, NULL, requests));
  for (int64_t line = 0, i = 0; line < footprint->count; line++) {
    const int32_t global = footprint->global[line], home = home_of(homes, global);
    if (home != rank)
      requests->refs[i++] =
          (struct block_ref){.row = global, .col = home, .key = home, .home = HOME_NOWHERE};
    else
      add_link(&halo->own, (struct link){{footprint->first[line],
                                          homes->share.first[line_set_find(&homes->share, global)]},
                                         line_set_size(footprint, line)});
  }
  TRY(refs_sort_groups(requests, 1, (const int64_t[]){0, foreign}));
  TRY(plan_messages(requests, footprint, halo->type, scope, &halo->of_footprint));
  for (int64_t i = 0; i < foreign; i++) requests->refs[i].col = rank;
  return SALVO_SUCCESS;
}

salvo_status halo_create(const struct homes *homes, const struct line_set *footprint,
                         salvo_type type, salvo_status status, struct scope *scope,
                         struct halo *halo) {
  salvo_context *context = homes->distribution->grid->context;
  struct ref_list requests = {0};
  *halo = (struct halo){.comm = &context->comm, .type = type};
  if (status == SALVO_SUCCESS) status = make_requests(homes, footprint, scope, halo, &requests);
  status = refs_route(&context->comm, &context->timers, status, &requests,
                      (struct block_shapes){.type = type});
  if (status == SALVO_SUCCESS)
    status = comm_agree(&context->comm,
                        plan_messages(&requests, &homes->share, type, scope, &halo->of_share));
  refs_release(&requests);
  return status;
}

/* ---- Running ---- */

static void copy_along(struct links links, int64_t element, const char *from, enum end end,
                       char *to) {
  for (const struct link *link = links.list; link < links.list + links.count; link++)
    copy_bytes(to + link->first[end] * element, from + link->first[!end] * element,
               link->elements * element);
}

static void reduce_along(struct links links, salvo_type type, enum reduce_op how, const void *from,
                         enum end end, void *to) {
  const int64_t parts = type_parts(type);
  for (const struct link *link = links.list; link < links.list + links.count; link++) {
    const int64_t source = link->first[!end] * parts, target = link->first[end] * parts;
    for (int64_t i = 0; i < link->elements * parts; i++) {
      if (!type_is_double(type)) {
        ((float *)to)[target + i] += ((const float *)from)[source + i];
        continue;
      }
      double *total = (double *)to + target + i;
      const double term = ((const double *)from)[source + i];
      *total = how == REDUCE_SUM ? *total + term : term > *total ? term : *total;
    }
  }
}

static void start_messages(const struct halo *halo, const void *array, const struct messages *sent,
                           const struct messages *received) {
  const int64_t element = type_bytes(halo->type);
  for (const struct peer *p = received->peers; p < received->peers + received->peer_count; p++)
    comm_receive(halo->comm, p->rank, received->values + p->first * element, p->elements * element);
  copy_along(sent->links, element, array, FAR, sent->values);
  for (const struct peer *p = sent->peers; p < sent->peers + sent->peer_count; p++)
    comm_send(halo->comm, p->rank, sent->values + p->first * element, p->elements * element);
}

salvo_status halo_fetch(const struct halo *halo, const void *share, void *footprint) {
  const struct messages *received = &halo->of_footprint;
  const int64_t element = type_bytes(halo->type);
  start_messages(halo, share, &halo->of_share, received);
  copy_along(halo->own, element, share, NEAR, footprint);
  TRY(comm_wait(halo->comm));
  copy_along(received->links, element, received->values, NEAR, footprint);
  return SALVO_SUCCESS;
}

salvo_status halo_reduce(const struct halo *halo, enum reduce_op how, const void *footprint,
                         void *share, int64_t share_elements) {
  const struct messages *received = &halo->of_share;
  start_messages(halo, footprint, &halo->of_footprint, received);
  zero_bytes(share, share_elements * type_bytes(halo->type));
  reduce_along(halo->own, halo->type, how, footprint, FAR, share);
  TRY(comm_wait(halo->comm));
  reduce_along(received->links, halo->type, how, received->values, NEAR, share);
  return SALVO_SUCCESS;
}
