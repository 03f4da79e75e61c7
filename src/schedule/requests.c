/* Each k has a broker: the rank whose seats in the two rings are those of A's and B's holders at k.
 * Every holder tells the broker the weight of its heaviest block at k, and hears in return those of
 * the other side that are heavy enough to meet it, with the seats that multiply them.
 *
 * A's holders lie in the broker's ring for B, so their messages travel in that ring, and B's in the
 * ring for A. Where a side's holders go by the outer index, each is its own broker for all k. */
#include "schedule/requests.h"

struct offer {
  int32_t seat, weight;
};

struct reply {
  int32_t k;
  struct offer offer;
};

struct brokering {
  struct planning *planning;
  struct requests *requests;
  struct scope *lasting, scope;
  struct numbering brokered;
  struct brokered_side {
    struct heaviest *told;
    int64_t told_count;
    salvo_range *told_by; /* by the holder's seat in the other side's ring */
    int64_t *first;       /* by brokered k: where its offers start */
    struct offer *offers;
  } side[SIDES];
};

static void begin(const struct brokering *b, int side) {
  const struct planning *planning = b->planning;
  begin_in_ring(planning->exchange, planning->layout, 1 - side,
                planning->choice->ring_reach[1 - side]);
}

static int broker_seats(const struct brokering *b, int side) {
  return ring_of(b->planning->layout, 1 - side)->parts;
}

/* ---- From the holders to the brokers ---- */

static salvo_status weigh(struct brokering *b, int side, struct heaviest **heaviest) {
  const struct planning *planning = b->planning;
  const struct ref_list *list = planning->input->refs[side];
  struct numbering *held = &b->requests[side].held;
  *held = numbering_open(planning->layout->cut[INNER].axis->count, b->lasting);
  TRY(b->lasting->status);
  for (int64_t i = 0; i < list->count; i++) numbering_add(held, ref_inner(&list->refs[i], side));
  numbering_close(held);
  *heaviest = SCOPE_NEW(&b->scope, struct heaviest, held->count);
  TRY(b->scope.status);
  for (int64_t i = 0; i < held->count; i++) (*heaviest)[i].weight = LOG_NORM_OF_NO_BLOCK;
  for (const struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++) {
    const int32_t k = ref_inner(ref, side);
    struct heaviest *found = &(*heaviest)[number_of(held, k)];
    *found = (struct heaviest){k, (int32_t)max64(found->weight, weight_of(planning, side, ref))};
  }
  return SALVO_SUCCESS;
}

static salvo_status address_brokers(struct brokering *b, int side, struct heaviest **outgoing) {
  const struct layout *layout = b->planning->layout;
  const int seats = broker_seats(b, side);
  struct heaviest *heaviest = NULL;
  TRY(weigh(b, side, &heaviest));
  const int64_t count = b->requests[side].held.count;
  const bool tells_all = layout->holders[1 - side].is_by_outer || seats == 1;
  int64_t *next = SCOPE_ZEROED(&b->scope, int64_t, seats + 1);
  *outgoing = tells_all ? heaviest : SCOPE_NEW(&b->scope, struct heaviest, count);
  b->side[side].told_by = SCOPE_NEW(&b->scope, salvo_range, seats);
  TRY(b->scope.status);
  for (int64_t i = 0; !tells_all && i < count; i++)
    next[holder_seat(layout, 1 - side, heaviest[i].k)]++;
  counts_to_starts(next, seats);
  for (int seat = 0; seat < seats; seat++)
    partner_at(b->planning, 1 - side, seat)->sent = (salvo_range){
        next[seat] * SIZEOF(*heaviest), (tells_all ? count : next[seat + 1]) * SIZEOF(*heaviest)};
  for (int64_t i = 0; !tells_all && i < count; i++)
    (*outgoing)[next[holder_seat(layout, 1 - side, heaviest[i].k)]++] = heaviest[i];
  return SALVO_SUCCESS;
}

static void tell_brokers(struct brokering *b, int side) {
  struct exchange *exchange = b->planning->exchange;
  struct brokered_side *own = &b->side[side];
  struct heaviest *outgoing = NULL;
  begin(b, side);
  EXCHANGE_TRY(exchange, address_brokers(b, side, &outgoing));
  own->told = exchange_run(exchange, outgoing, &b->scope);
  for (int seat = 0; !has_failed(b->planning) && seat < broker_seats(b, side); seat++) {
    own->told_by[seat] = records_from(partner_at(b->planning, 1 - side, seat), sizeof *own->told);
    own->told_count += own->told_by[seat].end - own->told_by[seat].begin;
  }
}

/* ---- At the brokers ---- */

static salvo_status sort_offers(struct brokering *b) {
  b->brokered = numbering_open(b->planning->layout->cut[INNER].axis->count, &b->scope);
  TRY(b->scope.status);
  for (const struct brokered_side *own = b->side; own < b->side + SIDES; own++)
    for (int64_t i = 0; i < own->told_count; i++) numbering_add(&b->brokered, own->told[i].k);
  numbering_close(&b->brokered);
  for (int side = 0; side < SIDES; side++) {
    struct brokered_side *own = &b->side[side];
    if (!travels(b->planning, 1 - side)) continue;
    own->first = SCOPE_ZEROED(&b->scope, int64_t, b->brokered.count + 2);
    own->offers = SCOPE_NEW(&b->scope, struct offer, own->told_count);
    TRY(b->scope.status);
    /* A counting sort, whose cursors end up as the following starts. */
    int64_t *next = own->first + 1;
    for (int64_t i = 0; i < own->told_count; i++) next[number_of(&b->brokered, own->told[i].k)]++;
    counts_to_starts(next, b->brokered.count);
    for (int seat = 0; seat < broker_seats(b, side); seat++)
      for (int64_t i = own->told_by[seat].begin; i < own->told_by[seat].end; i++)
        own->offers[next[number_of(&b->brokered, own->told[i].k)]++] =
            (struct offer){seat, own->told[i].weight};
  }
  return SALVO_SUCCESS;
}

/* Counts the replies to one holder, and writes them unless `replies` is NULL. */
static int64_t reply_to(const struct brokering *b, int side, int seat, struct reply *replies) {
  const struct brokered_side *own = &b->side[side], *other = &b->side[1 - side];
  int64_t count = 0;
  for (int64_t i = own->told_by[seat].begin; i < own->told_by[seat].end; i++) {
    const int64_t *first = other->first + number_of(&b->brokered, own->told[i].k);
    for (int64_t j = first[0]; j < first[1]; j++) {
      if (own->told[i].weight + other->offers[j].weight <= 0) continue;
      if (replies) replies[count] = (struct reply){own->told[i].k, other->offers[j]};
      count++;
    }
  }
  return count;
}

static salvo_status write_replies(const struct brokering *b, int side, struct scope *scope,
                                  struct reply **replies) {
  int64_t count = 0;
  for (int seat = 0; seat < broker_seats(b, side); seat++) count += reply_to(b, side, seat, NULL);
  *replies = SCOPE_NEW(scope, struct reply, count);
  TRY(scope->status);
  count = 0;
  for (int seat = 0; seat < broker_seats(b, side); seat++) {
    salvo_range *sent = &partner_at(b->planning, 1 - side, seat)->sent;
    sent->begin = count * SIZEOF(struct reply);
    count += reply_to(b, side, seat, *replies + count);
    sent->end = count * SIZEOF(struct reply);
  }
  return SALVO_SUCCESS;
}

/* ---- Back at the holders ---- */

static salvo_status sort_by_seat(const struct brokering *b, int side, const struct reply *replies) {
  const struct exchange *exchange = b->planning->exchange;
  const int64_t count =
      records_from(&exchange->with[exchange->comm->size - 1], sizeof *replies).end;
  const int seats = ring_of(b->planning->layout, side)->parts;
  struct requests *requests = &b->requests[side];
  requests->first = SCOPE_ZEROED(b->lasting, int64_t, seats + 2);
  requests->met = SCOPE_NEW(b->lasting, struct heaviest, count);
  TRY(b->lasting->status);
  int64_t *next = requests->first + 1;
  for (int64_t i = 0; i < count; i++) next[replies[i].offer.seat]++;
  counts_to_starts(next, seats);
  for (const struct reply *reply = replies; reply < replies + count; reply++)
    requests->met[next[reply->offer.seat]++] =
        (struct heaviest){number_of(&requests->held, reply->k), reply->offer.weight};
  return SALVO_SUCCESS;
}

static void answer_holders(const struct brokering *b, int side) {
  struct exchange *exchange = b->planning->exchange;
  struct scope scope = scope_open(b->scope.pool, LABEL_WORK);
  struct reply *outgoing = NULL;
  begin(b, side);
  EXCHANGE_TRY(exchange, write_replies(b, side, &scope, &outgoing));
  const struct reply *replies = exchange_run(exchange, outgoing, &scope);
  EXCHANGE_TRY(exchange, sort_by_seat(b, side, replies));
  scope_close(&scope);
}

void requests_find(struct planning *planning, struct requests requests[SIDES],
                   struct scope *scope) {
  struct brokering b = {planning, requests, scope, .scope = scope_open(scope->pool, LABEL_WORK)};
  for (int side = 0; side < SIDES; side++) tell_brokers(&b, side);
  EXCHANGE_TRY(planning->exchange, sort_offers(&b));
  for (int side = 0; side < SIDES; side++)
    if (travels(planning, side)) answer_holders(&b, side);
  scope_close(&b.scope);
}
