/* Purification: polynomials that drive the eigenvalues of X = (highest - H) / width to 0 and 1,
 * chosen so that the trace goes to the number of occupied states.
 *
 * A step is a number gamma. From 0 to 6 it is TRS4's x^2 (4 x - 3 x^2 + gamma (1 - x)^2); below
 * that x^2, and above it 2 x - x^2, which are TC2's only two. */
#include "solvers/attempts.h"
#include "solvers/convergence.h"
#include "solvers/metal.h"

#include <math.h>

enum { SQUARE = -1, MCWEENY = 3, MOST_GAMMA = 6, FOLD = 7, MOST_STEPS = 1024 };

struct purification {
  struct solver *solver;
  struct projection *projection;
  salvo_matrix *x, *square, *error; /* the error is X - X X */
  struct convergence convergence;
  bool is_settled; /* every eigenvalue is near 0 or 1, and the right number near 1 */
  bool was_settled, is_tc2;
  int steps;
  double gammas[MOST_STEPS];
};

static double apply_step(double gamma, double x) {
  if (gamma < 0) return x * x;
  return gamma > MOST_GAMMA ? x * (2 - x) : x * x * (x * (4 - 3 * x) + gamma * (1 - x) * (1 - x));
}

/* The eigenvalue of the first X that the steps so far take to this one. Each is monotonic. */
static double origin_of(const struct purification *p, double value) {
  double below = 0, above = 1;
  for (int halving = 0; halving < 50; halving++) {
    double x = (below + above) / 2;
    for (int step = 0; step < p->steps; step++) x = apply_step(p->gammas[step], x);
    *(x < value ? &below : &above) = (below + above) / 2;
  }
  return below;
}

/* Notes the energies that lie between those which the steps take to this far from 0 and from 1. */
static void note_gap(struct purification *p, double distance) {
  struct projection *projection = p->projection;
  const double low = origin_of(p, distance), high = origin_of(p, 1 - distance);
  const double width = width_of(projection), clearance = (high - low) / 2 * width;
  if (p->was_settled && p->is_settled && clearance < projection->clearance) return;
  projection->mu = projection->spectrum.upper_bound - (low + high) / 2 * width;
  projection->clearance = clearance;
}

static salvo_status check_settled(struct purification *p) {
  struct solver *solver = p->solver;
  double excess = (double)INFINITY;
  if (is_settled(&p->convergence)) TRY(projection_excess(p->projection, &excess));
  p->was_settled = p->is_settled;
  p->is_settled = fabs(excess) < 0.5;
  /* An eigenvalue is little further from 0 or 1 than its error. */
  note_gap(p, p->is_settled ? fmax(1.2 * p->convergence.now.spectral, 1e-12) : SETTLED);
  /* More steps would move a state across the gap, to make up for the filter's bias. */
  if (!p->is_settled && fabs(excess) < solver->filter * solver->dimension &&
      solver_tighten(solver, 0.03))
    return FAIL(SALVO_ERROR_NOT_CONVERGED, "the filter is too coarse to count the states");
  /* The filter has left nothing for further steps to work on. */
  if (p->is_settled || p->convergence.now.frobenius > solver->filter) return SALVO_SUCCESS;
  if (solver_tighten(solver, 0.03))
    return FAIL(SALVO_ERROR_NOT_CONVERGED, "the filter has dropped occupied states");
  return fail_without_gap(solver, p->projection);
}

/* Once settled, the trace's error is noise, and must not choose the step. */
static salvo_status choose_tc2(struct purification *p, double *gamma) {
  double trace = 0, square_trace = 0;
  if (p->is_settled && p->was_settled) {
    *gamma = p->gammas[p->steps - 1] < 0 ? FOLD : SQUARE;
    expect_squaring(&p->convergence, 4.5, p->convergence.before); /* over the two steps */
    return SALVO_SUCCESS;
  }
  TRY(real_trace(p->x, &trace));
  TRY(real_trace(p->square, &square_trace));
  const double occupied = p->projection->occupied;
  *gamma =
      fabs(square_trace - occupied) < fabs(2 * trace - square_trace - occupied) ? SQUARE : FOLD;
  return SALVO_SUCCESS;
}

static salvo_status choose_trs4(struct purification *p, double *gamma) {
  const double weight = pow(p->convergence.now.frobenius, 2); /* Tr(X^2 (I - X)^2) */
  double fourth = 0, mixed = 0;
  if (p->is_settled) {
    *gamma = MCWEENY;
    expect_squaring(&p->convergence, 4, p->convergence.now);
    return SALVO_SUCCESS;
  }
  TRY(real_dot(p->square, p->square, &fourth));
  TRY(real_dot(p->square, p->error, &mixed));
  const double missing = p->projection->occupied - fourth - 4 * mixed;
  *gamma = missing <= 0 ? SQUARE : missing >= MOST_GAMMA * weight ? FOLD : missing / weight;
  return SALVO_SUCCESS;
}

static salvo_status take_step(struct purification *p, double gamma) {
  p->gammas[p->steps++] = gamma;
  if (gamma < 0) return salvo_matrix_swap(p->x, p->square);
  if (gamma > MOST_GAMMA) {
    TRY(salvo_matrix_add(salvo_real(1), p->error, salvo_real(1), p->x));
    return p->solver->filter > 0 ? salvo_matrix_filter(p->x, p->solver->filter) : SALVO_SUCCESS;
  }
  /* As a correction to X, whose small factor lets the filter skip most products near the end:
   * X + (X - X X) ((3 - gamma) X X + (gamma - 1) X - I). */
  TRY(salvo_matrix_add(salvo_real(gamma - 1), p->x, salvo_real(MCWEENY - gamma), p->square));
  TRY(affine(1, p->square, -1, p->square));
  return solver_multiply(p->solver, 1, p->error, p->square, 1, p->x);
}

static salvo_status square_and_judge(struct purification *p) {
  TRY(solver_multiply(p->solver, 1, p->x, p->x, 0, p->square));
  TRY(salvo_matrix_copy(p->x, p->error));
  TRY(salvo_matrix_add(salvo_real(-1), p->square, salvo_real(1), p->error));
  return convergence_judge(p->solver, &p->convergence, p->error, p->x);
}

/* From an X that has been squared and judged. */
static salvo_status iterate(struct purification *p) {
  struct solver *solver = p->solver;
  struct projection *projection = p->projection;
  for (;;) {
    if (p->convergence.has_diverged) return fail_by_divergence(solver, p->convergence.stage);
    if (p->steps == MOST_STEPS)
      return FAIL(SALVO_ERROR_NOT_CONVERGED, "%s has not converged in %d iterations",
                  p->convergence.stage, MOST_STEPS);
    TRY(check_settled(p));
    if (p->is_settled && p->convergence.is_done) return SALVO_SUCCESS;
    /* Steps this steep would split a level by its noise, and give one of many projectors. */
    if (!p->is_settled && 4 * projection->clearance < projection->resolution * width_of(projection))
      return fail_without_gap(solver, projection);
    if (!p->is_settled) TRY(check_for_metal(solver, projection, (struct occupations){1, 0}));
    double gamma = 0;
    TRY(p->is_tc2 ? choose_tc2(p, &gamma) : choose_trs4(p, &gamma));
    TRY(take_step(p, gamma));
    if (step_is_the_last(solver, &p->convergence)) return salvo_matrix_clear(p->error);
    TRY(square_and_judge(p));
  }
}

/* Mu is only a guess, so noise may end this at any point. Until a wide gap is ruled out, the
 * iterate is still far sparser than the result will be. */
static salvo_status locate(struct purification *p, struct location how, bool *has_projector) {
  struct projection *projection = p->projection;
  const int64_t most_steps = min64(solver_most_iterations(p->solver), MOST_STEPS);
  const bool is_whole = projection->occupied == round(projection->occupied);
  for (note_gap(p, SETTLED); projection->clearance > how.smearing && p->steps < most_steps;
       note_gap(p, SETTLED)) {
    const bool may_be_wide = is_whole && projection->clearance >= how.wide;
    double excess = 1, gamma = 0;
    if (!may_be_wide) p->solver->filter = how.filter;
    TRY(square_and_judge(p));
    if (p->convergence.has_diverged) break;
    if (is_whole && is_settled(&p->convergence)) TRY(projection_excess(projection, &excess));
    *has_projector = may_be_wide && fabs(excess) < 0.5;
    if (fabs(excess) < 0.5 || p->convergence.now.frobenius <= p->solver->filter) break;
    TRY(choose_trs4(p, &gamma));
    TRY(take_step(p, gamma));
  }
  return SALVO_SUCCESS;
}

static salvo_status begin(struct solver *solver, struct projection *projection, bool is_tc2,
                          struct purification *p) {
  const double width = width_of(projection);
  *p = (struct purification){.solver = solver,
                             .projection = projection,
                             .x = projection->x,
                             .error = projection->error,
                             .convergence = {.stage = is_tc2 ? "tc2" : "trs4"},
                             .is_tc2 = is_tc2};
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &p->square));
  return affine(-1 / width, projection->h, projection->spectrum.upper_bound / width, p->x);
}

salvo_status project_by_purifying(struct solver *solver, struct projection *projection) {
  const int mark = solver->work_count;
  struct purification p;
  TRY(begin(solver, projection, solver->options.method == SALVO_METHOD_TC2, &p));
  TRY(square_and_judge(&p));
  TRY(iterate(&p));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

salvo_status locate_by_purifying(struct solver *solver, struct projection *projection,
                                 struct location how, bool *has_projector) {
  const int mark = solver->work_count;
  const double filter = solver->filter;
  struct purification p;
  *has_projector = false;
  TRY(begin(solver, projection, false, &p));
  const salvo_status status = locate(&p, how, has_projector);
  solver->filter = filter;
  TRY(status);
  if (*has_projector) TRY(iterate(&p));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
