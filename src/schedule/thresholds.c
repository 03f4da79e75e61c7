#include "schedule/thresholds.h"

struct row_count {
  int32_t row, blocks;
};

struct counting {
  struct planning *planning;
  struct scope scope;
  int64_t rows;
  int32_t *blocks;        /* by row; they become the thresholds */
  struct row_count *held; /* for the rows in which this rank has any */
  int64_t held_count;
};

static salvo_status count_held(struct counting *counting, bool is_shared) {
  const struct planning *planning = counting->planning;
  const struct ref_list *list = planning->input->refs[SIDE_A];
  int32_t *blocks = counting->blocks = SCOPE_ZEROED(planning->lasting, int32_t, counting->rows);
  TRY(planning->lasting->status);
  for (int64_t i = 0; planning->input->problem->eps > 0 && i < list->count; i++)
    blocks[place_in_part(&planning->layout->cut[ROWS], list->refs[i].row)]++;
  if (!is_shared) return SALVO_SUCCESS;
  counting->held =
      SCOPE_NEW(&counting->scope, struct row_count, min64(counting->rows, list->count));
  TRY(counting->scope.status);
  for (int32_t row = 0; row < counting->rows; row++)
    if (blocks[row] > 0)
      counting->held[counting->held_count++] = (struct row_count){row, blocks[row]};
  return SALVO_SUCCESS;
}

static void add_the_others(struct counting *counting) {
  const struct planning *planning = counting->planning;
  const struct layout *layout = planning->layout;
  struct exchange *exchange = planning->exchange;
  exchange_begin(exchange);
  for (int layer = 0; layer < layout->cut[INNER].parts; layer++)
    for (int seat = 0; seat < ring_of(layout, SIDE_A)->parts; seat++) {
      const int rank = rank_at(layout, SIDE_A, layer, layout->cut[ROWS].mine, seat);
      if (rank == exchange->comm->rank) continue;
      exchange->with[rank].is_peer = true;
      exchange->with[rank].sent.end = counting->held_count * SIZEOF(struct row_count);
    }
  const struct row_count *theirs = exchange_run(exchange, counting->held, &counting->scope);
  const salvo_range last = records_from(&exchange->with[exchange->comm->size - 1], sizeof *theirs);
  for (int64_t i = 0; !has_failed(planning) && i < last.end; i++)
    counting->blocks[theirs[i].row] += theirs[i].blocks;
}

void thresholds_find(struct planning *planning) {
  const struct problem *problem = planning->input->problem;
  const struct layout *layout = planning->layout;
  const bool is_shared =
      problem->eps > 0 && (travels(planning, SIDE_A) || layout->cut[INNER].parts > 1);
  struct counting counting = {planning, scope_open(planning->lasting->pool, LABEL_WORK),
                              .rows = own_count(&layout->cut[ROWS])};
  EXCHANGE_TRY(planning->exchange, count_held(&counting, is_shared));
  if (is_shared) add_the_others(&counting);
  scope_close(&counting.scope);
  const struct error_budget budget = filter_budget(problem->eps, problem->alpha);
  for (int64_t row = 0; !has_failed(planning) && row < counting.rows; row++)
    counting.blocks[row] = row_threshold(budget, counting.blocks[row]);
  planning->load->thresholds = counting.blocks;
}
