/* Chebyshev series on [-1, 1], and the quadrature that goes with them. Nothing here is collective.
 */
#ifndef SALVO_SOLVERS_SERIES_H
#define SALVO_SOLVERS_SERIES_H

enum { NODES = 512, COEFFICIENTS = 256 };

/* The terms beyond the degree are not used, and tell what that loses. */
struct series {
  int degree;
  double coefficients[COEFFICIENTS];
};

/* cos(pi i / (2 NODES)), over one period. */
struct nodes {
  double cosines[4 * NODES];
};

void nodes_init(struct nodes *nodes);

static inline double node_at(const struct nodes *nodes, int i) {
  return nodes->cosines[2 * i + 1];
}

/* To a function's values at the nodes, with the lowest degree whose tail is within the tolerance.
 */
void series_fit(const struct nodes *nodes, const double values[NODES], double tolerance,
                struct series *series);

/* The most that the unused terms add up to. */
double series_tail(const struct series *series);

/* From the traces of T_0 to T_degree of a matrix. A function's values at the nodes, summed with
 * these weights, are then the trace of its series of that degree. */
void nodes_weigh(const struct nodes *nodes, const double *moments, int degree,
                 double weights[NODES]);

#endif
