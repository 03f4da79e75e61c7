/* What the multiplications have done, in tables of a fixed size. */
#ifndef SALVO_CONTEXT_STATISTICS_H
#define SALVO_CONTEXT_STATISTICS_H

#include "engine/engine.h"

enum { MAX_SHAPES = 512 };

const char *provider_name(int provider);

struct shape {
  int32_t m, n, k;
  int64_t products;
};

struct shape_table {
  int64_t count;
  struct shape shapes[MAX_SHAPES]; /* by m, then n, then k */
};

struct statistics {
  int64_t multiplies, products;
  int64_t reductions; /* multiplications by that schedule */
  int64_t bytes_sent, messages_sent;
  int most_threads;
  int64_t streamed;  /* multiplications whose C did not lie on the device */
  int64_t evictions; /* of idle matrices */
  double flop[PROVIDERS], single_flop;
  struct shape_table shapes;
};

/* A new shape is left out once the table is full. */
void shape_table_add(struct shape_table *table, struct shape shape);

/* Adds a multiplication's work, and returns its flops. The arrays give the size of each class. */
int64_t statistics_add(struct statistics *statistics, const struct tally *tally, salvo_type type,
                       const int32_t *m_sizes, const int32_t *n_sizes, const int32_t *k_sizes);

double statistics_flop(const struct statistics *statistics);

#endif
