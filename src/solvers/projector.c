#include "solvers/projector.h"

#include "solvers/attempts.h"

#include <math.h>

/* The filter's noise splits a level by about this many times its threshold. */
enum { SPLITTING = 4 };

/* The narrowest gap that is sought, over the spectrum's width. */
static double narrowest_gap(const struct solver *solver) {
  return fmax(solver->options.eps / 100, 1e-10);
}

salvo_status projection_prepare(struct solver *solver, struct projection *projection,
                                double relative_error, double absolute_error) {
  const struct spectrum *spectrum = &projection->spectrum;
  struct block_count count;
  TRY(lanczos_revise(solver, projection->h, &projection->spectrum));
  solver->result.lowest = energy_of(projection, spectrum->lower_bound);
  solver->result.highest = energy_of(projection, spectrum->upper_bound);
  const double width = width_of(projection);
  const double blur = projection->blur =
      relative_error * fmax(-spectrum->lower_bound, spectrum->upper_bound) + absolute_error;
  projection->resolution = fmax(SPLITTING * solver->filter, narrowest_gap(solver));
  if (blur > projection->resolution * width)
    projection->resolution = width > blur ? blur / width : 1;
  TRY(matrix_count_blocks(projection->h, &count));
  projection->watch.first_blocks = projection->watch.last_blocks =
      (double)(count.blocks + projection->h->distribution->axis[ROWS].count);
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &projection->x));
  return solver_matrix(solver, SALVO_HERMITIAN, &projection->error);
}

/* By Tr(3 X^2 - 2 X^3), in which each eigenvalue's distance from 0 or 1 is squared. */
salvo_status projection_excess(const struct projection *projection, double *excess) {
  double trace = 0, error_trace = 0, overlap = 0;
  TRY(real_trace(projection->x, &trace));
  TRY(real_trace(projection->error, &error_trace));
  TRY(real_dot(projection->error, projection->x, &overlap));
  *excess = trace + 2 * overlap - error_trace - projection->occupied;
  return SALVO_SUCCESS;
}

void seek_narrower_gap(struct solver *solver, const struct projection *projection) {
  const double narrowest = narrowest_gap(solver), resolution = projection->resolution;
  /* A filter that biases the trace by a good part of a state may only have confused the steps.
   * A short stride then saves work, if the matrix is still sparse. */
  const bool is_coarse = solver->tightenings == 0 && solver->filter * solver->dimension > 0.01 &&
                         solver->iterate.occupancy < 0.5;
  if (resolution > narrowest) solver_tighten(solver, is_coarse ? 0.03 : narrowest / resolution / 2);
}

salvo_status fail_without_gap(struct solver *solver, const struct projection *projection) {
  const double resolution = projection->resolution, mu = energy_of(projection, projection->mu);
  const double gap = resolution * width_of(projection) * projection->unit;
  const char *why =
      resolution > narrowest_gap(solver) ? ", by which rounding blurs the energies" : "";
  seek_narrower_gap(solver, projection);
  if (projection->occupied == ANY_NUMBER)
    return FAIL(SALVO_ERROR_NO_GAP, "there is no gap at the energy %g, or none wider than %g%s", mu,
                gap, why);
  return FAIL(SALVO_ERROR_NO_GAP,
              "there is no gap above the lowest %.0f states, near the energy %g, or none wider "
              "than %g%s",
              projection->occupied, mu, gap, why);
}

salvo_status fail_by_divergence(struct solver *solver, const char *stage) {
  solver_widen(solver);
  solver_tighten(solver, 0.1);
  return FAIL(SALVO_ERROR_NOT_CONVERGED, "%s diverges by its rounding errors", stage);
}
