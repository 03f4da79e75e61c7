#include "solvers/density/ladder.h"

#include "solvers/density/polynomial.h"
#include "solvers/residual.h"

#include <math.h>

/* The vertex lies at least this far along its side. With deeper folds, the folded energies would
 * not come to rest. They would vary ever faster with the energy, and fill the matrix in. */
#define NEAREST_VERTEX 0.7

/* The steps end when each of the window's edges is between these distances from its end of the
 * spectrum, over the radius. Nearer, the series would have to resolve the edge, not the Fermi step.
 */
#define LAST_DISTANCE 2e-3
#define LEAST_DISTANCE 1e-5

/* The steps' filter is this many kT times the attempt's: the Fermi function's slope is 1 / 4kT. */
#define FILTER_IN_KT 2

enum { BELOW, ABOVE };

static double step(double vertex, double y) {
  return y - y * y / (2 * vertex);
}

struct ladder ladder_plan(double lowest, double highest, double window) {
  struct ladder ladder = {0};
  double ends[] = {fmin(lowest, -1), fmax(highest, 1)}, edges[] = {-window, window};
  /* A side that fills half of the window is better taken for longer, and folded. */
  for (int side = BELOW; side <= ABOVE; side++)
    if (ends[side] / edges[side] > 0.5)
      ends[side] = edges[side] * fmax(ends[side] / edges[side], 1.5);
  for (;;) {
    const double distances[] = {edges[BELOW] - ends[BELOW], ends[ABOVE] - edges[ABOVE]};
    const int side = distances[ABOVE] > distances[BELOW], other = !side;
    ladder.middle = (ends[ABOVE] + ends[BELOW]) / 2;
    ladder.radius = (ends[ABOVE] - ends[BELOW]) / 2;
    if (distances[side] < LAST_DISTANCE * ladder.radius || ladder.steps == MOST_RUNGS)
      return ladder;
    /* The deepest fold takes the end to where it takes the edge. */
    const double end = fabs(ends[side]), edge = fabs(edges[side]);
    const double beyond = fmax((end - edge) / 2, sqrt(2 * LEAST_DISTANCE * edge * ladder.radius));
    const double vertex = copysign(fmax(NEAREST_VERTEX * end, edge + beyond), ends[side]);
    ladder.vertices[ladder.steps++] = vertex;
    ends[side] = step(vertex, vertex);
    ends[other] = step(vertex, ends[other]);
    edges[side] = step(vertex, edges[side]);
    edges[other] = step(vertex, edges[other]);
  }
}

double ladder_origin(const struct ladder *ladder, double y) {
  y = ladder->middle + ladder->radius * y;
  for (int i = ladder->steps - 1; i >= 0; i--)
    y = 2 * y / (1 + sqrt(fmax(1 - 2 * y / ladder->vertices[i], 0)));
  return y;
}

/* Near 0 each step has the slope 1. So errors simply add up, and one filter suits all steps. */
salvo_status ladder_climb(struct solver *solver, const struct ladder *ladder, salvo_matrix *y,
                          double *drift) {
  const int mark = solver->work_count;
  salvo_matrix *next = NULL;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &next));
  *drift = 0;
  for (int i = 0; i < ladder->steps; i++) {
    const double curvature = -1 / (2 * ladder->vertices[i]);
    const struct series parabola = {2, {curvature / 2, 1, curvature / 2}};
    struct deviation deviation;
    TRY(salvo_matrix_copy(y, next));
    TRY(solver_multiply_at(solver, FILTER_IN_KT * solver->filter, curvature, y, y, 1, next));
    TRY(series_deviation(solver, next, &parabola, y, ANY_TRACE, &deviation));
    TRY(salvo_matrix_swap(y, next));
    TRY(report_fermi_step(solver, 1, y));
    *drift += deviation.spectral;
  }
  solver_unwind(solver, mark);
  return affine(1 / ladder->radius, y, -ladder->middle / ladder->radius, y);
}
