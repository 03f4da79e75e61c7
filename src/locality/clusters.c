/* Level by level, each node joins the neighbour to which it is most strongly bound. Every level
 * removes a fixed share of the nodes, so their number does not depend on the graph's diameter.
 *
 * The ranks take a level's nodes in turn. Of a node's edges only a sample goes on to the next. */
#include "locality/clusters.h"

#include "base/tuning.h"
#include "matrix/route.h"

#include <math.h>

enum { NONE = -1, WEIGHT_UNITS_PER_OCTAVE = 64 };

struct clustering {
  const struct inventory *inventory;
  struct comm *comm;
  struct scope scope;
  int64_t nodes;
  int32_t *node; /* of each unit */
  int64_t *mass;
  /* Beyond the first level, which is the inventory's: refs from `row` to `col`, with the logarithm
   * of the weight as their log-norm. */
  struct ref_list edges;
  int64_t *start;
  bool is_first;
  struct ref_list sample; /* in the same form */
  int32_t *partner;       /* of each node, plus 1 */
  float *bond;            /* of one node to each other; zeros in between */
  int32_t *neighbours;    /* of that node */
};

/* Returns the number of neighbours. */
static int64_t sum_bonds(const struct clustering *c, int64_t node) {
  const struct block_ref *refs = c->is_first ? c->inventory->blocks.refs : c->edges.refs;
  const int64_t *start = (c->is_first ? c->inventory->start : c->start) + node / c->comm->size;
  int64_t count = 0;
  for (const struct block_ref *ref = refs + start[0]; ref < refs + start[1]; ref++) {
    const int32_t other = c->is_first ? c->inventory->unit[ref->col] : ref->col;
    if (other == node) continue;
    if (c->bond[other] == 0) c->neighbours[count++] = other;
    c->bond[other] += c->is_first ? inventory_bond(c->inventory, ref)
                                  : exp2f((float)ref->log_norm / WEIGHT_UNITS_PER_OCTAVE);
  }
  return count;
}

/* In (0, 1], and the same from both ends of an edge. */
static float chance(int64_t a, int64_t b) {
  return (float)((random_bits(min64(a, b), max64(a, b)) >> 40) + 1) * 0x1p-24F;
}

/* Light neighbours come first, to keep the clusters alike, and chance breaks ties. */
static int32_t choose_partner(const struct clustering *c, int64_t node, int64_t count) {
  int32_t partner = NONE;
  float best = 0;
  for (int64_t i = 0; i < count; i++) {
    const int32_t other = c->neighbours[i];
    const float pull = c->bond[other] / (float)c->mass[other] * (1 + chance(node, other) / 64);
    if (pull > best) best = pull, partner = other;
  }
  return partner;
}

/* Priority sampling (Duffield, Lund and Thorup), which keeps the expected weight of every cut. The
 * strongest edges alone could miss all those that leave a large molecule. */
static void sample_edges(struct clustering *c, int64_t node, int64_t count) {
  struct edge top[EDGES_PER_NODE + 1] = {{0, 0}}; /* by falling priority */
  for (int64_t i = 0; i < count; i++) {
    const int32_t other = c->neighbours[i];
    const float priority = c->bond[other] / chance(node, other);
    if (priority <= top[EDGES_PER_NODE].weight) continue;
    int place = EDGES_PER_NODE;
    for (; place > 0 && top[place - 1].weight < priority; place--) top[place] = top[place - 1];
    top[place] = (struct edge){other, priority};
  }
  for (int64_t i = 0; i < min64(count, EDGES_PER_NODE); i++) {
    const float weight = fmaxf(c->bond[top[i].node], top[EDGES_PER_NODE].weight);
    c->sample.refs[c->sample.count++] =
        (struct block_ref){.row = (int32_t)node,
                           .col = top[i].node,
                           .log_norm = (int16_t)(log2f(weight) * WEIGHT_UNITS_PER_OCTAVE),
                           .home = HOME_NOWHERE};
  }
}

static salvo_status visit_nodes(struct clustering *c) {
  const int64_t edges = c->is_first ? c->inventory->blocks.count : c->edges.count;
  TRY(refs_create(c->scope.pool, min64(edges, EDGES_PER_NODE * share_in_turn(c->comm, c->nodes)),
                  NULL, &c->sample));
  c->sample.count = 0;
  zero_bytes(c->partner, c->nodes * SIZEOF(int32_t));
  zero_bytes(c->bond, c->nodes * SIZEOF(float));
  for (int64_t node = c->comm->rank; node < c->nodes; node += c->comm->size) {
    const int64_t count = sum_bonds(c, node);
    c->partner[node] = choose_partner(c, node, count) + 1;
    sample_edges(c, node, count);
    for (int64_t i = 0; i < count; i++) c->bond[c->neighbours[i]] = 0;
  }
  return SALVO_SUCCESS;
}

/* The next level's nodes, as they are formed. */
struct merging {
  int32_t count, *parent;
  uint8_t *members;
  int32_t *overflow; /* the cluster that takes newcomers to this one */
};

static int32_t new_cluster(struct merging *m) {
  m->members[m->count] = 0;
  return m->overflow[m->count] = m->count, m->count++;
}

static void enter(struct merging *m, int64_t node, int32_t cluster) {
  m->parent[node] = cluster;
  m->members[cluster]++;
}

/* Those whose partner's cluster is full join each other, as do those without neighbours. Heavy
 * nodes wait for the others to catch up. */
static void merge(const struct clustering *c, struct merging *m) {
  int64_t total = 0;
  int32_t strays = NONE;
  for (int64_t node = 0; node < c->nodes; node++) total += c->mass[node], m->parent[node] = NONE;
  for (int64_t node = 0; node < c->nodes; node++) {
    const int32_t partner = c->partner[node] - 1;
    if (m->parent[node] != NONE) continue;
    if (c->mass[node] > 2 * ceil_div(total, c->nodes)) {
      enter(m, node, new_cluster(m));
      continue;
    }
    if (partner != NONE && m->parent[partner] == NONE) enter(m, partner, new_cluster(m));
    int32_t *open = partner == NONE ? &strays : &m->overflow[m->parent[partner]];
    if (*open == NONE || m->members[*open] == MOST_CLUSTER_MEMBERS) *open = new_cluster(m);
    enter(m, node, *open);
  }
}

static void weigh_nodes(const struct clustering *c) {
  zero_bytes(c->mass, c->nodes * SIZEOF(int64_t));
  for (int64_t unit = 0; unit < c->inventory->units; unit++)
    c->mass[c->node[unit]] += c->inventory->work[ROWS][unit];
}

static salvo_status group_edges(struct clustering *c) {
  for (int64_t i = 0; i < c->edges.count; i++)
    c->edges.refs[i].key = c->edges.refs[i].row / c->comm->size;
  return refs_group(&c->edges, share_in_turn(c->comm, c->nodes), c->start);
}

static salvo_status next_level(struct clustering *c, struct merging m) {
  const struct inventory *inventory = c->inventory;
  TRY(comm_or_bytes(c->comm, c->partner, c->nodes * SIZEOF(int32_t)));
  merge(c, &m);
  c->nodes = m.count;
  for (int64_t unit = 0; unit < inventory->units; unit++) c->node[unit] = m.parent[c->node[unit]];
  weigh_nodes(c);
  if (!c->is_first) refs_release(&c->edges);
  c->is_first = false;
  c->edges = c->sample;
  c->sample = (struct ref_list){0};
  for (struct block_ref *ref = c->edges.refs; ref < c->edges.refs + c->edges.count; ref++) {
    ref->row = m.parent[ref->row];
    ref->col = m.parent[ref->col];
    ref->key = ref->row % c->comm->size;
  }
  TRY(refs_route(c->comm, &inventory->matrix->context->timers, SALVO_SUCCESS, &c->edges,
                 (struct block_shapes){inventory->lines->size, inventory->lines->size,
                                       inventory->matrix->type}));
  const salvo_status status = group_edges(c);
  return comm_agree(c->comm, status == SALVO_SUCCESS ? visit_nodes(c) : status);
}

/* `table` has EDGES_PER_NODE entries for each node, of which the unused have no weight. */
static void list_at_both_ends(const struct edge *table, struct graph *graph) {
  int64_t *start = graph->start;
  for (int64_t i = 0; i < graph->nodes * EDGES_PER_NODE; i++)
    if (table[i].weight > 0) start[i / EDGES_PER_NODE]++, start[table[i].node]++;
  for (int64_t node = 0; node < graph->nodes; node++) start[node + 1] += start[node];
  for (int64_t i = 0; i < graph->nodes * EDGES_PER_NODE; i++) {
    if (table[i].weight == 0) continue;
    const int32_t node = (int32_t)(i / EDGES_PER_NODE);
    graph->edges[--start[node]] = table[i];
    graph->edges[--start[table[i].node]] = (struct edge){node, table[i].weight};
  }
}

static salvo_status share_graph(struct clustering *c, struct graph *graph) {
  struct scope *lasting = c->inventory->scope;
  const int64_t entries = c->nodes * EDGES_PER_NODE;
  struct edge *table = SCOPE_ZEROED(&c->scope, struct edge, entries);
  *graph = (struct graph){c->nodes, SCOPE_NEW(lasting, int64_t, c->nodes),
                          SCOPE_ZEROED(lasting, int64_t, c->nodes + 1),
                          SCOPE_NEW(lasting, struct edge, 2 * entries)};
  TRY(comm_agree(c->comm, table ? lasting->status : c->scope.status));
  for (int64_t i = 0, place = 0; i < c->sample.count; i++) {
    const struct block_ref *ref = &c->sample.refs[i];
    place = max64(place, (int64_t)ref->row * EDGES_PER_NODE);
    table[place++] = (struct edge){ref->col, exp2f((float)ref->log_norm / WEIGHT_UNITS_PER_OCTAVE)};
  }
  TRY(comm_or_bytes(c->comm, table, entries * SIZEOF(struct edge)));
  copy_bytes(graph->mass, c->mass, c->nodes * SIZEOF(int64_t));
  list_at_both_ends(table, graph);
  return SALVO_SUCCESS;
}

static salvo_status cluster(struct clustering *c, struct graph *graph) {
  const struct inventory *inventory = c->inventory;
  const int64_t ranks = c->comm->size, units = inventory->units;
  const int64_t most =
      max64(min64(inventory->all_blocks / ranks / BLOCKS_PER_CLUSTER, MOST_CLUSTERS),
            CLUSTERS_PER_RANK * ranks);
  c->mass = SCOPE_NEW(&c->scope, int64_t, units);
  c->start = SCOPE_NEW(&c->scope, int64_t, share_in_turn(c->comm, units) + 1);
  c->partner = SCOPE_NEW(&c->scope, int32_t, units);
  c->neighbours = SCOPE_NEW(&c->scope, int32_t, units);
  c->bond = SCOPE_NEW(&c->scope, float, units);
  /* The neighbours are not needed while nodes merge. */
  struct merging merging = {.parent = c->neighbours};
  merging.members = SCOPE_NEW(&c->scope, uint8_t, units);
  merging.overflow = SCOPE_NEW(&c->scope, int32_t, units);
  TRY(comm_agree(c->comm, c->node ? c->scope.status : inventory->scope->status));
  for (int64_t unit = 0; unit < units; unit++) c->node[unit] = (int32_t)unit;
  weigh_nodes(c);
  TRY(comm_agree(c->comm, visit_nodes(c)));
  while (c->nodes > most) TRY(next_level(c, merging));
  return share_graph(c, graph);
}

salvo_status find_clusters(const struct inventory *inventory, struct clusters *clusters) {
  clusters->node = SCOPE_NEW(inventory->scope, int32_t, inventory->units);
  struct clustering c = {.inventory = inventory,
                         .comm = inventory->comm,
                         .scope = scope_open(inventory->scope->pool, LABEL_WORK),
                         .nodes = inventory->units,
                         .node = clusters->node,
                         .is_first = true};
  const salvo_status status = cluster(&c, &clusters->graph);
  refs_release(&c.sample);
  refs_release(&c.edges);
  scope_close(&c.scope);
  return status;
}
