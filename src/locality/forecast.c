/* A grid row needs those blocks of B's row k that pass the filter with its largest block in A's
 * column k, and likewise for a grid column and A. */
#include "locality/forecast.h"

#include "base/tuning.h"

/* The grid rows, or columns, that have work in one line. */
struct workers {
  int count;
  int32_t *list;
  double *work, total; /* by owner, and 0 for those that are not listed */
};

struct counting {
  const struct inventory *inventory;
  const struct owners *owners;
  struct workers workers[AXES];
  double *work; /* of each rank */
  int64_t elements;
};

static int32_t owner_of(const struct counting *c, int axis, int32_t line) {
  return c->owners->owner[axis][c->owners->is_by_unit ? c->inventory->unit[line] : line];
}

static void count_traffic(struct counting *c, int axis, const struct block_ref *ref,
                          const struct block_ref *end) {
  const int32_t *size = c->inventory->lines->size;
  const int32_t home = owner_of(c, axis, ref->row);
  struct workers *workers = &c->workers[axis];
  for (; ref < end; ref++) {
    if (ref->offset == 0 || !inventory_spans(c->inventory, ref, axis)) continue;
    const int32_t owner = owner_of(c, axis, ref->col);
    if (workers->work[owner] == 0) {
      workers->list[workers->count++] = owner;
      if (owner != home) c->elements += ref->offset * size[ref->row];
    }
    workers->work[owner] += (double)ref->offset * size[ref->col];
    workers->total += (double)ref->offset * size[ref->col];
  }
}

/* A matrix with a symmetry sends each stored block to the owner of its mirror image. */
static void count_images(struct counting *c, const struct block_ref *ref,
                         const struct block_ref *end) {
  const int32_t *size = c->inventory->lines->size;
  for (; ref < end; ref++)
    if (ref->row < ref->col && (owner_of(c, ROWS, ref->row) != owner_of(c, ROWS, ref->col) ||
                                owner_of(c, COLS, ref->row) != owner_of(c, COLS, ref->col)))
      c->elements += (int64_t)size[ref->row] * size[ref->col];
}

/* Each grid row's work is taken to be shared among the columns as all the line's work is. */
static void share_work(struct counting *c, int32_t depth) {
  struct workers *rows = &c->workers[ROWS], *cols = &c->workers[COLS];
  for (int i = 0; i < rows->count; i++) {
    const double share = 2.0 * depth * rows->work[rows->list[i]] / cols->total;
    double *grid_row = c->work + (int64_t)rows->list[i] * c->owners->size[COLS];
    for (int j = 0; j < cols->count; j++)
      grid_row[cols->list[j]] += share * cols->work[cols->list[j]];
  }
  for (struct workers *workers = c->workers; workers < c->workers + AXES; workers++) {
    while (workers->count > 0) workers->work[workers->list[--workers->count]] = 0;
    workers->total = 0;
  }
}

static void count_lines(struct counting *c) {
  const struct inventory *inventory = c->inventory;
  const struct block_ref *first = inventory->blocks.refs;
  while (first < inventory->blocks.refs + inventory->blocks.count) {
    const struct block_ref *end = inventory_line_end(inventory, first);
    for (int axis = 0; axis < AXES; axis++) count_traffic(c, axis, first, end);
    if (inventory->matrix->symmetry != SALVO_GENERAL) count_images(c, first, end);
    share_work(c, inventory->lines->size[first->row]);
    first = end;
  }
}

static salvo_status predict(struct counting *c, struct scope *scope, struct forecast *forecast) {
  struct comm *comm = c->inventory->comm;
  const int ranks = comm->size, *size = c->owners->size;
  int64_t *sums = SCOPE_NEW(scope, int64_t, ranks + 1);
  c->work = SCOPE_ZEROED(scope, double, ranks);
  for (int axis = 0; axis < AXES; axis++)
    c->workers[axis] = (struct workers){.list = SCOPE_NEW(scope, int32_t, size[axis]),
                                        .work = SCOPE_ZEROED(scope, double, size[axis])};
  TRY(comm_agree(comm, scope->status));
  count_lines(c);
  /* Sums of integers are equal on all ranks. */
  for (int rank = 0; rank < ranks; rank++) sums[rank] = (int64_t)(c->work[rank] + 0.5);
  sums[ranks] = c->elements * type_bytes(c->inventory->matrix->type);
  TRY(comm_reduce_integers(comm, REDUCE_SUM, sums, ranks + 1));

  int64_t flop = 0, most = 0;
  for (int rank = 0; rank < ranks; rank++) flop += sums[rank], most = max64(most, sums[rank]);
  const int64_t idle = max64(most - flop / ranks - flop / ranks / TOLERATED_IMBALANCE, 0);
  const int64_t peers = size[ROWS] + size[COLS] - 2;
  *forecast = (struct forecast){
      (double)flop, (double)sums[ranks], flop > 0 ? (double)most * ranks / (double)flop : 1,
      (double)(sums[ranks] + ranks * (peers * BYTES_PER_PEER + ceil_div(idle, FLOP_PER_BYTE)))};
  return SALVO_SUCCESS;
}

salvo_status forecast_product(const struct inventory *inventory, const struct owners *owners,
                              struct forecast *forecast) {
  struct scope scope = scope_open(inventory->scope->pool, LABEL_WORK);
  const salvo_status status =
      predict(&(struct counting){.inventory = inventory, .owners = owners}, &scope, forecast);
  scope_close(&scope);
  return status;
}
