/* Recursive bisection. The first cut lies halfway between two distant nodes. Diffusing the two
 * sides into each other and cutting again then flattens it, as surface tension would. */
#include "locality/bisection.h"

#include "base/tuning.h"

#include <stdlib.h>

struct ranked {
  float value;
  int32_t node;
};

struct bisection {
  const struct graph *graph;
  int32_t *order;
  int32_t *part; /* of each node: the first of those that it may still end in */
  float *field, *next;
  struct ranked *ranked;
  int64_t seed;
  double mass_per_part;
};

/* The nodes order[begin .. end - 1], which are to become so many parts. */
struct piece {
  int64_t begin, end, mass_before;
  int first_part, parts;
};

/* Reorders the piece breadth first, from its last node. Each further component starts from its own
 * last, so a second search visits the components in reverse. */
static void search(const struct bisection *b, struct piece piece) {
  const struct graph *graph = b->graph;
  float *is_seen = b->next;
  for (int64_t i = piece.begin; i < piece.end; i++) {
    b->ranked[i].node = b->order[i];
    is_seen[b->order[i]] = 0;
  }
  for (int64_t head = piece.begin, tail = head, source = piece.end - 1; head < piece.end; head++) {
    if (head == tail) {
      while (is_seen[b->ranked[source].node] != 0) source--;
      is_seen[b->order[tail++] = b->ranked[source].node] = 1;
    }
    for (int64_t e = graph->start[b->order[head]]; e < graph->start[b->order[head] + 1]; e++) {
      const int32_t node = graph->edges[e].node;
      if (b->part[node] == piece.first_part && is_seen[node] == 0)
        is_seen[b->order[tail++] = node] = 1;
    }
  }
}

static void start_field(const struct bisection *b, struct piece piece) {
  const int64_t count = piece.end - piece.begin;
  const int64_t chosen = piece.begin + (int64_t)(random_bits(piece.end, b->seed) % (uint64_t)count);
  const int32_t source = b->order[chosen];
  b->order[chosen] = b->order[piece.end - 1];
  b->order[piece.end - 1] = source;
  search(b, piece);
  search(b, piece);
  for (int64_t i = piece.begin; i < piece.end; i++) b->field[b->order[i]] = (float)i;
  search(b, piece);
  for (int64_t i = piece.begin; i < piece.end; i++) b->field[b->order[i]] -= (float)i;
}

static void diffuse(struct bisection *b, struct piece piece) {
  const struct graph *graph = b->graph;
  for (int64_t i = piece.begin; i < piece.end; i++) {
    const int32_t node = b->order[i];
    float sum = 0, total = 0;
    for (int64_t e = graph->start[node]; e < graph->start[node + 1]; e++) {
      const struct edge edge = graph->edges[e];
      if (b->part[edge.node] != piece.first_part) continue;
      sum += edge.weight * b->field[edge.node];
      total += edge.weight;
    }
    /* A node keeps some of its value, or the field would oscillate on a lattice. */
    b->next[node] = total > 0 ? (b->field[node] + 3 * (sum / total)) / 4 : b->field[node];
  }
  float *old = b->field;
  b->field = b->next;
  b->next = old;
}

static int by_value(const void *x, const void *y) {
  const struct ranked *a = x, *b = y;
  if (a->value != b->value) return a->value < b->value ? -1 : 1;
  return (a->node > b->node) - (a->node < b->node);
}

/* Sorts the piece by the field, and returns its upper half. */
static struct piece split(const struct bisection *b, struct piece piece) {
  for (int64_t i = piece.begin; i < piece.end; i++)
    b->ranked[i] = (struct ranked){b->field[b->order[i]], b->order[i]};
  qsort(b->ranked + piece.begin, (size_t)(piece.end - piece.begin), sizeof *b->ranked, by_value);
  for (int64_t i = piece.begin; i < piece.end; i++) b->order[i] = b->ranked[i].node;
  piece.first_part += piece.parts / 2;
  piece.parts -= piece.parts / 2;
  for (; piece.begin < piece.end; piece.begin++) {
    const int64_t mass = b->graph->mass[b->order[piece.begin]];
    if ((double)piece.mass_before + (double)mass / 2 >= piece.first_part * b->mass_per_part) break;
    piece.mass_before += mass;
  }
  return piece;
}

static struct piece bisect(struct bisection *b, struct piece piece) {
  struct piece upper = piece;
  start_field(b, piece);
  for (int round = 0; round < BISECTION_ROUNDS; round++) {
    for (int step = 0; step < DIFFUSION_STEPS; step++) diffuse(b, piece);
    upper = split(b, piece);
    /* The slope keeps the order among the nodes that diffusion does not reach. */
    for (int64_t i = piece.begin; i < piece.end; i++)
      b->field[b->order[i]] = (i < upper.begin ? -1.0F : 1.0F) +
                              (float)(i - upper.begin) / (float)(piece.end - piece.begin) / 16;
  }
  for (int64_t i = upper.begin; i < upper.end; i++) b->part[b->order[i]] = upper.first_part;
  return upper;
}

static void bisect_all(struct bisection *b, int parts) {
  struct piece waiting[64] = {{.end = b->graph->nodes, .parts = parts}};
  for (int count = 1; count > 0;) {
    const struct piece piece = waiting[--count];
    if (piece.parts == 1 || piece.end - piece.begin < 2) continue;
    const struct piece upper = bisect(b, piece);
    waiting[count++] = upper;
    waiting[count++] = (struct piece){piece.begin, upper.begin, piece.mass_before, piece.first_part,
                                      piece.parts - upper.parts};
  }
}

static double cut_share(const struct graph *graph, const int32_t *part) {
  double cut = 0, total = 0;
  for (int64_t node = 0; node < graph->nodes; node++)
    for (int64_t e = graph->start[node]; e < graph->start[node + 1]; e++) {
      total += (double)graph->edges[e].weight;
      if (part[graph->edges[e].node] != part[node]) cut += (double)graph->edges[e].weight;
    }
  return total > 0 ? cut / total : 0;
}

salvo_status order_by_bisection(const struct graph *graph, int parts, int64_t seed,
                                struct pool *pool, int32_t *order, double *cut) {
  struct scope scope = scope_open(pool, LABEL_WORK);
  struct bisection b = {.graph = graph, .order = order, .seed = seed};
  b.part = SCOPE_ZEROED(&scope, int32_t, graph->nodes);
  b.field = SCOPE_NEW(&scope, float, graph->nodes);
  b.next = SCOPE_NEW(&scope, float, graph->nodes);
  b.ranked = SCOPE_NEW(&scope, struct ranked, graph->nodes);
  const salvo_status status = scope.status;
  if (status == SALVO_SUCCESS) {
    for (int64_t node = 0; node < graph->nodes; node++) {
      order[node] = (int32_t)node;
      b.mass_per_part += (double)graph->mass[node] / parts;
    }
    bisect_all(&b, parts);
    *cut = cut_share(graph, b.part);
  }
  scope_close(&scope);
  return status;
}
