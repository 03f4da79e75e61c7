#include "locality/domains.h"

#include "base/tuning.h"

static int64_t total_work(const struct inventory *inventory, int axis) {
  int64_t total = 0;
  for (int64_t unit = 0; unit < inventory->units; unit++) total += inventory->work[axis][unit];
  return total;
}

salvo_status cut_domains(const struct inventory *inventory, const struct clusters *clusters,
                         const int32_t *order, const struct owners *owners) {
  struct scope scope = scope_open(inventory->scope->pool, LABEL_WORK);
  int64_t *before = SCOPE_ZEROED(&scope, int64_t, clusters ? clusters->graph.nodes : 1);
  const salvo_status status = comm_agree(inventory->comm, scope.status);
  if (status == SALVO_SUCCESS) {
    for (int64_t i = 1; clusters && i < clusters->graph.nodes; i++)
      before[order[i]] = before[order[i - 1]] + clusters->graph.mass[order[i - 1]];
    const int64_t share = total_work(inventory, ROWS) / owners->size[ROWS] + 1;
    for (int64_t unit = 0; unit < inventory->units; unit++) {
      int64_t *done = &before[clusters ? clusters->node[unit] : 0];
      owners->owner[ROWS][unit] = (int32_t)((*done + inventory->work[ROWS][unit] / 2) / share);
      *done += inventory->work[ROWS][unit];
    }
  }
  scope_close(&scope);
  return status;
}

/* ---- Smoothing ---- */

enum { GAIN_LEVELS = 32 };

struct smoothing {
  const struct inventory *inventory;
  int32_t *owner;
  int domains;
  int32_t *wish;   /* of each unit: a domain times GAIN_LEVELS plus the gain there, or 0 */
  int32_t *movers; /* the units that have one */
  float *bond;     /* of one unit to each domain; zeros in between */
  int64_t *load;
};

static int32_t find_wish(const struct smoothing *s, int64_t unit) {
  const struct inventory *inventory = s->inventory;
  const int64_t *start = inventory->start + unit / inventory->comm->size;
  const struct block_ref *first = inventory->blocks.refs + start[0];
  const struct block_ref *end = inventory->blocks.refs + start[1];
  const int32_t own = s->owner[unit];
  int32_t best = own;
  for (const struct block_ref *ref = first; ref < end; ref++) {
    const int32_t other = inventory->unit[ref->col], domain = s->owner[other];
    if (other == unit) continue;
    s->bond[domain] += inventory_bond(inventory, ref);
    if (s->bond[domain] > s->bond[best]) best = domain;
  }
  const int32_t gain =
      best == own ? 0 : (int32_t)((GAIN_LEVELS - 1) * (1 - s->bond[own] / s->bond[best]));
  for (const struct block_ref *ref = first; ref < end; ref++)
    s->bond[s->owner[inventory->unit[ref->col]]] = 0;
  return gain > 0 ? best * GAIN_LEVELS + gain : 0;
}

/* The largest gains come first. A unit that finds no room tries again when others have moved. */
static bool grant_wishes(const struct smoothing *s, int64_t share) {
  const int64_t *work = s->inventory->work[ROWS], slack = share / DOMAIN_SLACK;
  int64_t waiting = 0;
  bool has_moved = false;
  for (int64_t unit = 0; unit < s->inventory->units; unit++)
    if (s->wish[unit]) s->movers[waiting++] = (int32_t)unit;
  for (int level = GAIN_LEVELS - 1; level > -GAIN_LEVELS / 4; level--) {
    int64_t left = 0;
    for (int64_t i = 0; i < waiting; i++) {
      const int32_t unit = s->movers[i], from = s->owner[unit], to = s->wish[unit] / GAIN_LEVELS;
      if (s->wish[unit] % GAIN_LEVELS < level || s->load[to] + work[unit] > share + slack ||
          s->load[from] - work[unit] < share - 2 * slack) {
        s->movers[left++] = unit;
        continue;
      }
      s->load[from] -= work[unit];
      s->load[to] += work[unit];
      s->owner[unit] = to;
      has_moved = true;
    }
    waiting = left;
  }
  return has_moved;
}

static salvo_status smooth(struct smoothing *s, struct scope *scope) {
  const struct inventory *inventory = s->inventory;
  struct comm *comm = inventory->comm;
  s->wish = SCOPE_NEW(scope, int32_t, inventory->units);
  s->movers = SCOPE_NEW(scope, int32_t, inventory->units);
  s->bond = SCOPE_ZEROED(scope, float, s->domains);
  s->load = SCOPE_ZEROED(scope, int64_t, s->domains);
  TRY(comm_agree(comm, scope->status));
  const int64_t share = total_work(inventory, ROWS) / s->domains;
  for (int64_t unit = 0; unit < inventory->units; unit++)
    s->load[s->owner[unit]] += inventory->work[ROWS][unit];
  for (int round = 0; round < SMOOTHING_ROUNDS; round++) {
    zero_bytes(s->wish, inventory->units * SIZEOF(int32_t));
    for (int64_t unit = comm->rank; unit < inventory->units; unit += comm->size)
      s->wish[unit] = find_wish(s, unit);
    TRY(comm_or_bytes(comm, s->wish, inventory->units * SIZEOF(int32_t)));
    if (!grant_wishes(s, share)) break;
  }
  return SALVO_SUCCESS;
}

salvo_status smooth_domains(const struct inventory *inventory, const struct owners *owners) {
  struct scope scope = scope_open(inventory->scope->pool, LABEL_WORK);
  struct smoothing s = {inventory, owners->owner[ROWS], .domains = owners->size[ROWS]};
  const salvo_status status = smooth(&s, &scope);
  scope_close(&scope);
  return status;
}

/* ---- Columns ---- */

/* A domain's present run of columns. */
struct dealer {
  int32_t column;
  int64_t elements, work;
};

/* A run keeps neighbours together for the engines, but each grid column gets several. */
static void deal(const struct inventory *inventory, const struct owners *owners,
                 struct dealer *dealers, int64_t *loads) {
  const int columns = owners->size[COLS];
  const int64_t most_work =
      total_work(inventory, COLS) / inventory->comm->size / FEWEST_COLUMN_RUNS;
  for (int64_t unit = 0, line = 0; unit < inventory->units; unit++) {
    const int64_t domain = owners->owner[ROWS][unit], work = inventory->work[COLS][unit];
    struct dealer *dealer = &dealers[domain];
    int64_t *load = loads + domain * columns;
    if (dealer->elements >= DISTRIBUTION_GRAIN || dealer->work + work > most_work) {
      *dealer = (struct dealer){0};
      for (int column = 1; column < columns; column++)
        if (load[column] < load[dealer->column]) dealer->column = column;
    }
    owners->owner[COLS][unit] = (int32_t)((dealer->column + domain) % columns);
    load[dealer->column] += work;
    dealer->work += work;
    for (; line < inventory->lines->count && inventory->unit[line] == unit; line++)
      dealer->elements += inventory->lines->size[line];
  }
}

salvo_status deal_columns(const struct inventory *inventory, const struct owners *owners) {
  struct scope scope = scope_open(inventory->scope->pool, LABEL_WORK);
  struct dealer *dealers = SCOPE_ZEROED(&scope, struct dealer, owners->size[ROWS]);
  int64_t *loads = SCOPE_ZEROED(&scope, int64_t, inventory->comm->size);
  const salvo_status status = comm_agree(inventory->comm, scope.status);
  if (status == SALVO_SUCCESS) deal(inventory, owners, dealers, loads);
  scope_close(&scope);
  return status;
}
