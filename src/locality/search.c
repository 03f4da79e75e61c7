/* Each shape of the grid is tried with the rows in their own order, and then with domains from the
 * graph. Every rank bisects the graph for one shape and with its own seed, so more ranks make more
 * attempts in the same time. */
#include "locality/search.h"

#include "base/tuning.h"
#include "locality/domains.h"

struct search {
  const struct inventory *inventory;
  struct candidate *best;
  int32_t *kept[AXES]; /* the owners of the best */
  struct owners trial;
  int shapes, *rows; /* the numbers of grid rows that are tried */
  struct clusters clusters;
  int32_t *own_order, *order;
};

static salvo_status judge_trial(struct search *s) {
  struct forecast forecast;
  TRY(deal_columns(s->inventory, &s->trial));
  TRY(forecast_product(s->inventory, &s->trial, &forecast));
  if (forecast.cost >= s->best->forecast.cost) return SALVO_SUCCESS;
  *s->best = (struct candidate){s->trial, forecast};
  for (int axis = 0; axis < AXES; axis++) {
    s->trial.owner[axis] = s->kept[axis];
    s->kept[axis] = s->best->owners.owner[axis];
  }
  return SALVO_SUCCESS;
}

static salvo_status cut_trial(struct search *s, int shape, const struct clusters *clusters) {
  s->trial.size[ROWS] = s->rows[shape];
  s->trial.size[COLS] = s->inventory->comm->size / s->rows[shape];
  return cut_domains(s->inventory, clusters, s->order, &s->trial);
}

/* Domains only save traffic along the grid's columns, so a grid is never wider than it is tall. */
static bool is_tried(int ranks, int rows) {
  return ranks % rows == 0 && rows >= ranks / rows;
}

static salvo_status begin(struct search *s) {
  struct scope *scope = s->inventory->scope;
  const int ranks = s->inventory->comm->size;
  s->rows = SCOPE_NEW(scope, int, ranks);
  for (int axis = 0; axis < AXES; axis++) {
    s->kept[axis] = SCOPE_NEW(scope, int32_t, s->inventory->units);
    s->trial.owner[axis] = SCOPE_NEW(scope, int32_t, s->inventory->units);
  }
  TRY(scope->status);
  s->rows[s->shapes++] = ranks;
  for (int rows = ranks - 1; rows > 0; rows--)
    if (is_tried(ranks, rows)) s->rows[s->shapes++] = rows;
  return SALVO_SUCCESS;
}

static salvo_status bisect(struct search *s, double *cut) {
  struct scope *scope = s->inventory->scope;
  const int rank = s->inventory->comm->rank;
  s->own_order = SCOPE_NEW(scope, int32_t, s->clusters.graph.nodes);
  s->order = SCOPE_NEW(scope, int32_t, s->clusters.graph.nodes);
  TRY(scope->status);
  return order_by_bisection(&s->clusters.graph, s->rows[rank % s->shapes], rank, scope->pool,
                            s->own_order, cut);
}

/* Gives all ranks the order with the smallest cut among those for this shape. */
static salvo_status share_order(const struct search *s, int shape, double cut) {
  struct comm *comm = s->inventory->comm;
  const int64_t bytes = s->clusters.graph.nodes * SIZEOF(int32_t);
  int64_t bid = comm->rank % s->shapes == shape
                    ? (1 + (int64_t)((1 - cut) * INT32_MAX)) * comm->size + comm->rank
                    : 0;
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &bid, 1));
  copy_bytes(s->order, s->own_order, bytes);
  return comm_broadcast(comm, s->order, bytes, (int)(bid % comm->size));
}

salvo_status search_owners(const struct inventory *inventory, double good_enough,
                           struct candidate *best) {
  struct search s = {inventory, best, .trial.is_by_unit = true};
  if (best->forecast.cost <= good_enough) return SALVO_SUCCESS;
  TRY(comm_agree(inventory->comm, begin(&s)));
  for (int shape = 0; shape < s.shapes; shape++) {
    TRY(cut_trial(&s, shape, NULL));
    TRY(judge_trial(&s));
  }
  if (best->forecast.cost <= good_enough) return SALVO_SUCCESS;

  double cut = 0;
  TRY(find_clusters(inventory, &s.clusters));
  TRY(comm_agree(inventory->comm, bisect(&s, &cut)));
  for (int shape = 0; shape < s.shapes; shape++) {
    TRY(share_order(&s, shape, cut));
    TRY(cut_trial(&s, shape, &s.clusters));
    TRY(smooth_domains(inventory, &s.trial));
    TRY(judge_trial(&s));
  }
  return SALVO_SUCCESS;
}
