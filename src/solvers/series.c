#include "solvers/series.h"

#include <math.h>

void nodes_init(struct nodes *nodes) {
  for (int i = 0; i < 4 * NODES; i++) nodes->cosines[i] = cos(M_PI * i / (2 * NODES));
}

/* The share of the value at node i in coefficient j. */
static double share(const struct nodes *nodes, unsigned i, unsigned j) {
  return nodes->cosines[j * (2 * i + 1) % (4 * NODES)] * (j > 0 ? 2.0 : 1.0) / NODES;
}

void series_fit(const struct nodes *nodes, const double values[NODES], double tolerance,
                struct series *series) {
  *series = (struct series){.degree = COEFFICIENTS - 1};
  for (unsigned i = 0; i < NODES; i++)
    for (unsigned j = 0; j < COEFFICIENTS; j++)
      series->coefficients[j] += values[i] * share(nodes, i, j);
  double tail = 0;
  for (; series->degree > 1; series->degree--) {
    tail += fabs(series->coefficients[series->degree]);
    if (tail > tolerance) break;
  }
}

double series_tail(const struct series *series) {
  double tail = 0;
  for (int j = COEFFICIENTS - 1; j > series->degree; j--) tail += fabs(series->coefficients[j]);
  return tail;
}

void nodes_weigh(const struct nodes *nodes, const double *moments, int degree,
                 double weights[NODES]) {
  for (unsigned i = 0; i < NODES; i++) {
    weights[i] = 0;
    for (unsigned j = 0; j <= (unsigned)degree; j++) weights[i] += moments[j] * share(nodes, i, j);
  }
}
