/* The plain three-term recurrence. It loses orthogonality only as eigenvalues converge, which makes
 * copies of them and does no other harm. */
#include "solvers/lanczos.h"

#include <float.h>
#include <math.h>

/* An eigenvalue that the start barely touches shows late, so a small residual is not believed
 * early. */
enum { FEWEST_ENCLOSING_STEPS = 30, MOST_ENCLOSING_STEPS = 100 };
#define ENCLOSING_TOLERANCE 1e-2

/* These steps end about that far inside a dense spectrum, over its width. */
enum { REVISING_STEPS = 10 };
#define REVISING_SHORTFALL 0.02
#define WIDEST_FIT 1.25

enum { MOST_PROVING_STEPS = 200 };

/* Relative to the size of the operator. */
#define ROUNDING (64 * DBL_EPSILON)

/* Three vectors take turns, and the fourth lies between the operator's two halves. */
enum { TURNING_VECTORS = 3, HALFWAY = 3 };

enum { ALPHA, BETA, SCALARS_PER_STEP };

salvo_status lanczos_open(struct lanczos *l, enum seed seed) {
  const salvo_matrix *model = expression_model(l->first);
  timer_start(&model->context->timers, TIMER_LANCZOS);
  l->scope = scope_open(&model->context->host, LABEL_VECTORS);
  l->projection.diagonal = SCOPE_NEW(&l->scope, double, l->most_steps);
  l->projection.beside = SCOPE_NEW(&l->scope, double, l->most_steps);
  l->pairs = SCOPE_NEW(&l->scope, struct ritz_pair, l->most_steps);
  l->vectors.scalar_count = SCALARS_PER_STEP * l->most_steps;
  l->scalars = SCOPE_NEW(&l->scope, double, l->vectors.scalar_count);
  TRY(comm_agree(&model->context->comm, l->scope.status));
  return vectors_draw(&l->vectors, model, seed);
}

salvo_status lanczos_close(struct lanczos *l, salvo_status status) {
  status = vectors_close(&l->vectors, status);
  scope_close(&l->scope);
  timer_stop(&expression_model(l->first)->context->timers);
  return status;
}

static salvo_status queue_step(struct lanczos *l, int step) {
  struct vectors *v = &l->vectors;
  const int now = step % TURNING_VECTORS, next = (now + 1) % TURNING_VECTORS,
            before = (now + 2) % TURNING_VECTORS;
  const int scalars = SCALARS_PER_STEP * step, coupling = scalars - SCALARS_PER_STEP + BETA;
  if (step > 0) vectors_axpy_by(v, AXPY_SET, 1, coupling, true, now, now);
  TRY(vectors_apply(v, l->first, now, l->second ? HALFWAY : next));
  if (l->second) TRY(vectors_apply(v, l->second, HALFWAY, next));
  if (step > 0) vectors_axpy_by(v, AXPY_ADD, -1, coupling, false, before, next);
  TRY(vectors_measure(v, REDUCTION_DOT, now, next, scalars + ALPHA));
  vectors_axpy_by(v, AXPY_ADD, -1, scalars + ALPHA, false, now, next);
  return vectors_measure(v, REDUCTION_NORM, next, next, scalars + BETA);
}

/* Takes in the steps that were queued. Any that came after the end are ignored. */
static salvo_status record_steps(struct lanczos *l, int steps) {
  struct tridiagonal *t = &l->projection;
  TRY(vectors_read(&l->vectors, SCALARS_PER_STEP * t->size, SCALARS_PER_STEP * (steps - t->size),
                   l->scalars));
  for (const double *step = l->scalars; t->size < steps && !l->is_exhausted;
       step += SCALARS_PER_STEP) {
    const double alpha = step[ALPHA], beta = step[BETA],
                 coupling = t->size > 0 ? t->beside[t->size - 1] : 0;
    if (!isfinite(alpha) || !isfinite(beta)) return fail_as_not_finite(expression_model(l->first));
    t->diagonal[t->size] = alpha;
    t->beside[t->size++] = beta;
    l->is_exhausted = beta < DBL_MIN || beta <= ROUNDING * fmax(fabs(alpha), coupling);
  }
  return SALVO_SUCCESS;
}

salvo_status lanczos_advance(struct lanczos *l, int steps) {
  steps = (int)min64(steps, l->most_steps);
  for (int queued = l->projection.size; queued < steps && !l->is_exhausted;) {
    TRY(queue_step(l, queued++));
    if (queued == steps || !vectors_run_ahead(&l->vectors)) TRY(record_steps(l, queued));
  }
  return SALVO_SUCCESS;
}

struct spectrum lanczos_solve(struct lanczos *l) {
  const int last = l->projection.size - 1;
  tridiagonal_solve(&l->projection, l->pairs);
  const struct ritz_pair low = l->pairs[0], high = l->pairs[last];
  const double beta = l->projection.beside[last];
  const double rounding = ROUNDING * fmax(fabs(low.value), fabs(high.value));
  return (struct spectrum){low.value, high.value, low.value - beta * fabs(low.last) - rounding,
                           high.value + beta * fabs(high.last) + rounding,
                           beta * fmax(fabs(low.last), fabs(high.last))};
}

salvo_status lanczos_estimate(struct lanczos l, enum seed seed, struct spectrum *spectrum) {
  salvo_status status = lanczos_open(&l, seed);
  if (status == SALVO_SUCCESS) status = lanczos_advance(&l, l.most_steps);
  if (status == SALVO_SUCCESS) *spectrum = lanczos_solve(&l);
  return lanczos_close(&l, status);
}

static salvo_status enclose(struct lanczos *l, struct spectrum *s) {
  const double low = s->lower_bound, high = s->upper_bound;
  TRY(lanczos_open(l, SEED_BOUNDS));
  if (low < high) {
    TRY(lanczos_advance(l, REVISING_STEPS));
    *s = lanczos_solve(l);
    const double width = s->highest - s->lowest, shortfall = REVISING_SHORTFALL * width;
    s->lower_bound = low, s->upper_bound = high;
    if (low < s->lowest - shortfall && high > s->highest + shortfall &&
        high - low < WIDEST_FIT * width)
      return SALVO_SUCCESS;
  }
  for (int steps = FEWEST_ENCLOSING_STEPS;; steps = lanczos_next_look(l)) {
    TRY(lanczos_advance(l, steps));
    *s = lanczos_solve(l);
    const double margin = ENCLOSING_TOLERANCE * (s->highest - s->lowest);
    s->lower_bound -= margin;
    s->upper_bound += margin;
    if (s->residual <= margin || lanczos_has_ended(l)) return SALVO_SUCCESS;
  }
}

salvo_status lanczos_revise(struct solver *solver, const salvo_matrix *matrix,
                            struct spectrum *spectrum) {
  const int mark = solver->work_count;
  TRY(solver_expand(solver, SALVO_OP_NONE, matrix, &matrix));
  const struct expression expression = expression_of(matrix);
  struct lanczos l = {.first = &expression, .most_steps = MOST_ENCLOSING_STEPS};
  TRY(lanczos_close(&l, enclose(&l, spectrum)));
  if (solver->needs_rigorous_bounds) {
    TRY(salvo_matrix_norm(matrix, SALVO_NORM_GERSHGORIN, &spectrum->upper_bound));
    spectrum->lower_bound = -spectrum->upper_bound;
  }
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

static salvo_status exclude_beyond(struct lanczos *l, double lowest, double highest, double overlap,
                                   bool *is_proven) {
  TRY(lanczos_open(l, SEED_PROOF));
  for (int steps = REVISING_STEPS;; steps = lanczos_next_look(l)) {
    TRY(lanczos_advance(l, steps));
    const struct spectrum s = lanczos_solve(l);
    const bool is_inside = lowest < s.lowest && s.highest < highest;
    *is_proven =
        is_inside && (l->is_exhausted || (tridiagonal_excludes(&l->projection, lowest, overlap) &&
                                          tridiagonal_excludes(&l->projection, highest, overlap)));
    if (*is_proven || !is_inside || lanczos_has_ended(l)) return SALVO_SUCCESS;
  }
}

salvo_status lanczos_prove_bounds(struct solver *solver, const salvo_matrix *matrix, double lowest,
                                  double highest, bool *is_proven) {
  const int mark = solver->work_count;
  TRY(solver_expand(solver, SALVO_OP_NONE, matrix, &matrix));
  const struct expression expression = expression_of(matrix);
  struct lanczos l = {.first = &expression, .most_steps = MOST_PROVING_STEPS};
  TRY(lanczos_close(
      &l, exclude_beyond(&l, lowest, highest, MISSED_SHARE / sqrt(solver->dimension), is_proven)));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
