/* An iteration on a metal would fill its matrix before it resolved the levels. Lanczos resolves
 * them with vectors alone. Its weights say where the occupied states end, and its Ritz values bound
 * every gap there. The iteration itself settles any doubt, so the verdict needs every sign of a
 * metal. */
#include "solvers/metal.h"

#include <math.h>

/* The survey waits until the iterate has grown this much, and its next step would be costly. */
enum { GROWTH = 4, FEWEST_STATES = 1000, COSTLY_ROW = 2048 };
#define COSTLY_OCCUPANCY 0.35

/* The last resolves 1 / 2500 of the spectrum's width at its middle, and less near its ends. */
enum { FIRST_STEPS = 32, MOST_STEPS = 8192 };
#define UNRESOLVED_GAP 1e-3

/* A gap stands out if it is STANDING_OUT times the one that comes this far down in the order of
 * width. Each gap is counted from both of its edges. */
enum { ORDINARY_RANK = 16, STANDING_OUT = 2 };

/* Between a metal's levels, over the width. */
#define WIDEST_SPACING 1e-2
enum { MANY_STATES = 3000 };

/* In states, to each side of where the occupied ones end. */
enum { LEAST_MARGIN = 10 };

struct survey {
  const struct solver *solver;
  const struct projection *projection;
  struct lanczos lanczos;
  /* What the start vector counts of the occupied states, to within the margin. */
  double count, margin;
};

/* Among a run of Ritz values. */
struct gaps {
  double widest, ordinary;
  double spacing;  /* the mean, between distinct levels */
  bool are_levels; /* nearly all of the values have converged */
};

/* The Ritz pairs between which the start vector's count of states goes from `low` to `high`. The
 * weights up to a Ritz value bound that count, by the Chebyshev-Markov-Stieltjes inequalities. */
static salvo_range pairs_between(const struct survey *s, double low, double high) {
  const struct lanczos *l = &s->lanczos;
  salvo_range range = {0, 0};
  for (double below = 0; range.end < l->projection.size; range.end++) {
    if (below > high) return (salvo_range){range.begin, range.end + 1};
    below += s->solver->dimension * l->pairs[range.end].first * l->pairs[range.end].first;
    if (below < low) range.begin = range.end;
  }
  return range;
}

static double count_below(const struct survey *s, double eigenvalue) {
  const struct lanczos *l = &s->lanczos;
  double count = 0;
  for (int i = 0; i < l->projection.size && l->pairs[i].value < eigenvalue; i++)
    count += s->solver->dimension * l->pairs[i].first * l->pairs[i].first;
  return count;
}

static double span_of(const struct survey *s, salvo_range range) {
  return s->lanczos.pairs[range.end - 1].value - s->lanczos.pairs[range.begin].value;
}

/* A gap holds at most one Ritz value, and each has a level within its residual. */
static struct gaps bound_gaps(const struct survey *s, salvo_range range) {
  const struct lanczos *l = &s->lanczos;
  const double beta = l->projection.beside[l->projection.size - 1];
  const double count = (double)(range.end - range.begin), apart = span_of(s, range) / count;
  double widest[ORDINARY_RANK] = {0}, distinct = 1, converged = 0;
  for (const struct ritz_pair *p = l->pairs + range.begin + 1; p + 1 < l->pairs + range.end; p++) {
    const double below = p[0].value - p[-1].value, above = p[1].value - p[0].value;
    const double residual = beta * fabs(p->last);
    double gap = fmin(below + above, fmax(below, above) + residual);
    distinct += below > 1e-6 * apart;
    converged += residual < apart;
    for (int rank = 0; rank < ORDINARY_RANK; rank++) {
      const double narrower = fmin(gap, widest[rank]);
      widest[rank] = fmax(gap, widest[rank]);
      gap = narrower;
    }
  }
  return (struct gaps){widest[0], widest[ORDINARY_RANK - 1], span_of(s, range) / distinct,
                       converged > 0.7 * count};
}

/* The width of the spectrum without its outliers, such as core states. */
static double bulk_width(const struct survey *s) {
  const double n = s->solver->dimension;
  return fmin(3 * span_of(s, pairs_between(s, n / 4, 3 * n / 4)),
              span_of(s, (salvo_range){0, s->lanczos.projection.size}));
}

/* Each finite metal has gaps between its levels. The smaller the matrix, the less it costs to seek
 * them, and a filter that is far finer than they are asks for that. */
static bool is_level_spacing(const struct survey *s, double gap, struct gaps around) {
  const double n = s->solver->dimension;
  const double share =
      n < MANY_STATES ? fmin(1e4 * s->solver->options.eps, WIDEST_SPACING) : WIDEST_SPACING;
  return gap < STANDING_OUT * around.ordinary && gap <= fmin(n / 400, 8) * around.spacing &&
         gap <= share * bulk_width(s);
}

static salvo_status judge_levels(struct survey *s) {
  const struct projection *projection = s->projection;
  const double around = s->margin + 4 * sqrt(s->solver->dimension) + 100;
  struct lanczos *l = &s->lanczos;
  double before = (double)INFINITY;
  TRY(lanczos_open(l, SEED_SURVEY));
  for (int steps = FIRST_STEPS;; steps *= 2) {
    TRY(lanczos_advance(l, steps));
    lanczos_solve(l);
    if (projection->occupied == ANY_NUMBER) s->count = count_below(s, projection->mu);
    const salvo_range fermi = pairs_between(s, s->count - s->margin, s->count + s->margin);
    const struct gaps others =
        bound_gaps(s, pairs_between(s, s->count - around, s->count + around));
    const double gap = bound_gaps(s, fermi).widest;
    /* Twice the steps halve the bound on a gap until they have resolved it. */
    const bool is_resolved = l->is_exhausted || others.are_levels || gap > 0.7 * before;
    const bool is_dense = is_level_spacing(s, gap, others);
    before = gap;
    if (is_resolved && !is_dense) return SALVO_SUCCESS;
    if (!others.are_levels && !lanczos_has_ended(l)) continue;
    if (!is_dense && gap > UNRESOLVED_GAP * bulk_width(s)) return SALVO_SUCCESS;
    if (projection->occupied == ANY_NUMBER)
      return FAIL(SALVO_ERROR_NO_GAP,
                  "there is no gap at the energy %g, where the levels are at most %g apart, as in "
                  "a metal; give a temperature",
                  energy_of(projection, projection->mu), gap * projection->unit);
    return FAIL(
        SALVO_ERROR_NO_GAP,
        "there is no gap above the lowest %.0f states: they end between the energies %g and "
        "%g, where the levels are at most %g apart, as in a metal",
        projection->occupied, energy_of(projection, l->pairs[fermi.begin].value),
        energy_of(projection, l->pairs[fermi.end - 1].value), gap * projection->unit);
  }
}

static salvo_status weigh(struct vectors *v, const salvo_matrix *x, double *weight) {
  const struct expression expression = expression_of(x);
  TRY(vectors_draw(v, x, SEED_SURVEY));
  TRY(vectors_apply(v, &expression, 0, 1));
  return vectors_reduce(v, REDUCTION_DOT, 0, 1, weight);
}

/* The start vector miscounts the projector P about as it does the occupations X, whose trace is
 * known. What is left has the variance 2 |P - X|^2, and the margin is six standard deviations. */
static salvo_status calibrate(struct solver *solver, struct survey *s, struct occupations form,
                              double undecided) {
  const int mark = solver->work_count;
  const double n = solver->dimension, occupied = s->projection->occupied;
  const salvo_matrix *x = NULL;
  struct vectors vectors = {0};
  double trace = 0, weight = 0;
  TRY(real_trace(s->projection->x, &trace));
  TRY(solver_expand(solver, SALVO_OP_NONE, s->projection->x, &x));
  TRY(vectors_close(&vectors, weigh(&vectors, x, &weight)));
  solver_unwind(solver, mark);
  const double distance = 2 * undecided + fabs(form.shift * n + form.factor * trace - occupied);
  s->count = occupied + form.factor * (n * weight - trace);
  s->margin = 6 * sqrt(2 * distance) + LEAST_MARGIN;
  return SALVO_SUCCESS;
}

salvo_status check_for_metal(struct solver *solver, struct projection *projection,
                             struct occupations form) {
  struct metal_watch *watch = &projection->watch;
  const double n = solver->dimension, blocks = (double)solver->iterate.blocks;
  const double next_occupancy = solver->iterate.occupancy * blocks / watch->last_blocks;
  double undecided = 0;
  watch->last_blocks = fmax(blocks, 1);
  if (solver->options.any_gap || watch->is_off || n < FEWEST_STATES ||
      blocks < GROWTH * watch->first_blocks ||
      next_occupancy < fmin(COSTLY_OCCUPANCY, COSTLY_ROW / n))
    return SALVO_SUCCESS;
  /* This is Tr(X - X X). Another survey pays only if that has shrunk, and places the gap better. */
  TRY(real_trace(projection->error, &undecided));
  undecided = fabs(undecided) * form.factor * form.factor;
  if (watch->undecided > 0 && (undecided > watch->undecided / 4 || undecided < 1))
    return SALVO_SUCCESS;
  watch->undecided = fmax(undecided, 1);

  const int mark = solver->work_count;
  const salvo_matrix *h = NULL;
  struct survey survey = {solver, projection, .margin = LEAST_MARGIN,
                          .lanczos = {.most_steps = MOST_STEPS}};
  if (projection->occupied != ANY_NUMBER) TRY(calibrate(solver, &survey, form, undecided));
  TRY(solver_expand(solver, SALVO_OP_NONE, projection->h, &h));
  const struct expression expression = expression_of(h);
  survey.lanczos.first = &expression;
  TRY(lanczos_close(&survey.lanczos, judge_levels(&survey)));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
