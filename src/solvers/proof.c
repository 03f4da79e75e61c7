/* Checks a density matrix against the caller's own H and S, whatever method, bounds and filter gave
 * it. With X = S^(1/2) P S^(1/2) and A = S^(-1/2) H S^(-1/2) - mu:
 *
 * - if |X X - X| is small, X is about that near a projector Q;
 * - if Q has the right rank, and A is below -g on its range and above g on the rest, then Q is
 *   within |A Q - Q A| / 2g of the exact projector, by Davis and Kahan's tan 2 theta theorem.
 *
 * The error bound is twice the sum of the two, as Lanczos estimates the norms from below. */
#include "solvers/proof.h"

#include "solvers/attempts.h"
#include "solvers/hermitian.h"
#include "solvers/residual.h"

#include <math.h>

enum { MOST_COUNTING_PROBES = 256, MOST_ORDERING_STEPS = 1000 };

/* In these, Z^H S stands for S^(1/2). */
static struct expression projector(const struct claim *c) {
  return (struct expression){.left = {c->z_adjoint, c->s}, {{1, {c->p}}}, {c->s, c->z}};
}

static struct expression idempotency_error(const struct claim *c) {
  return (struct expression){
      .left = {c->z_adjoint, c->s}, {{1, {NULL}}, {-1, {c->p, c->s}}}, {c->p, c->s, c->z}};
}

/* One sample of Tr((2 X - I) (E + 3 E E)), with E = X - X X. Added to the trace, it leaves each
 * eigenvalue's distance from 0 or 1 cubed. */
static salvo_status sample_correction(const struct claim *c, struct vectors *v, int probe,
                                      double *sample) {
  enum { START, ERROR, SUM, IMAGE };
  const struct expression error = idempotency_error(c), x = projector(c);
  double plain = 0, projected = 0;
  TRY(vectors_draw(v, c->p, SEED_PROBES + probe));
  TRY(vectors_apply(v, &error, START, ERROR));
  TRY(vectors_apply(v, &x, ERROR, IMAGE));
  vectors_axpy(v, AXPY_SET, 1, START, SUM);
  vectors_axpy(v, AXPY_ADD, 3, ERROR, SUM);
  TRY(vectors_reduce(v, REDUCTION_DOT, SUM, ERROR, &plain));
  TRY(vectors_reduce(v, REDUCTION_DOT, SUM, IMAGE, &projected));
  *sample = 2 * projected - plain;
  return SALVO_SUCCESS;
}

/* Rank is a whole number, so it suffices to know it to within less than 1. */
static salvo_status has_right_rank(const struct solver *solver, const struct claim *c,
                                   struct norms error, bool *is_right) {
  const double occupied = c->projection->occupied, n = solver->dimension;
  double trace = 0, correction = 0;
  TRY(count_states(c->p, c->s, &trace));
  *is_right = fabs(trace - occupied) + 2 * sqrt(n) * error.frobenius < 1;
  /* Four standard deviations of the mean, and the cubes, each stay below 0.4. */
  const double squares = error.frobenius * error.frobenius, probes = ceil(200 * squares);
  if (*is_right || probes > MOST_COUNTING_PROBES || 20 * error.spectral * squares > 0.4)
    return SALVO_SUCCESS;
  struct vectors vectors = {0};
  salvo_status status = SALVO_SUCCESS;
  for (int probe = 0; probe < (int)probes && status == SALVO_SUCCESS; probe++) {
    double sample = 0;
    status = sample_correction(c, &vectors, probe, &sample);
    correction += n * sample / probes;
  }
  *is_right = fabs(trace + correction - occupied) < 0.3;
  return vectors_close(&vectors, status);
}

/* The lowest eigenvalue of (I - 2 X) A, which is g. Stops once it is known to be positive, or to be
 * below `useless`. */
static salvo_status find_clearance(const struct solver *solver, struct lanczos *l, double useless,
                                   double *clearance, bool *is_proven) {
  TRY(lanczos_open(l, SEED_PROOF));
  do {
    TRY(lanczos_advance(l, lanczos_next_look(l)));
    *clearance = lanczos_solve(l).lowest;
    *is_proven = l->is_exhausted || *clearance <= useless ||
                 tridiagonal_excludes(&l->projection, 0, MISSED_SHARE / sqrt(solver->dimension));
  } while (!*is_proven && !lanczos_has_ended(l));
  return SALVO_SUCCESS;
}

/* Twice the bound on the angle between Q's range and the occupied states; 1 if there is none. */
static salvo_status bound_rotation(struct solver *solver, const struct claim *c, double *rotation) {
  const struct projection *projection = c->projection;
  const struct spectrum *spectrum = &projection->spectrum;
  const double mu = energy_of(projection, projection->mu);
  const double radius =
      fmax(spectrum->upper_bound - projection->mu, projection->mu - spectrum->lower_bound);
  salvo_matrix *a = NULL;
  TRY(solver_matrix(solver, SALVO_GENERAL, &a));
  TRY(shift_energy(c->h, c->s, mu, a));
  TRY(affine(1 / (radius * projection->unit), a, 0, a));
  const struct expression commutator = {
      .left = {c->z_adjoint}, {{1, {a, c->p, c->s}}, {-1, {c->s, c->p, a}}}, {c->z}};
  /* The commutator is this operator's anti-Hermitian part, and moves its eigenvalues no further. */
  const struct expression ordering = {
      .left = {c->z_adjoint}, {{1, {NULL}}, {-2, {c->s, c->p}}}, {a, c->z}};
  struct lanczos l = {.first = &ordering, .most_steps = MOST_ORDERING_STEPS};
  double coupling = 0, clearance = 0;
  bool is_proven = false;
  TRY(expression_norm(&commutator, &commutator, &coupling));
  TRY(lanczos_close(&l, find_clearance(solver, &l, coupling, &clearance, &is_proven)));
  /* Lanczos has seen no misplaced state, but cannot resolve a gap this narrow. The iteration's own
   * measure of it holds where the filter and the blur are far finer. */
  if (!is_proven) {
    clearance = fmin(clearance, projection->clearance / radius);
    coupling += 20 * solver->filter + 2 * projection->blur / radius;
  }
  if (clearance < -SETTLED) solver_widen(solver);
  *rotation = clearance > coupling ? coupling / clearance : 1;
  if (*rotation >= SETTLED) return SALVO_SUCCESS;
  return check_asymmetry_effect(solver, c->h, c->z_adjoint, c->z,
                                clearance * radius * projection->unit);
}

salvo_status prove_projector(struct solver *solver, struct claim c) {
  const double occupied = c.projection->occupied;
  struct norms residual;
  double rotation = 0;
  bool is_rank_right = true;
  TRY(solver_expand(solver, SALVO_OP_NONE, c.p, &c.p));
  const struct expression error = idempotency_error(&c);
  TRY(residual_measure(solver, &error, &error, c.projection->error, &residual));
  solver->result.residual = c.scale * c.scale * residual.frobenius;
  if (occupied != ANY_NUMBER) TRY(has_right_rank(solver, &c, residual, &is_rank_right));
  if (!is_rank_right) {
    solver_tighten(solver, 0.03);
    return FAIL(SALVO_ERROR_NOT_CONVERGED,
                "rounding leaves the residual %g, at which %.0f states cannot be counted%s",
                residual.frobenius, occupied, c.s ? ": S is too nearly singular" : "");
  }
  if (occupied > 0 ? occupied < solver->dimension : occupied == ANY_NUMBER)
    TRY(bound_rotation(solver, &c, &rotation));
  const double bound = solver->result.error_bound = c.scale * (2 * residual.spectral + rotation);
  if (solver_accepts(solver, bound, solver_error_allowed(solver))) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED, "rounding leaves an error of up to %g in the result: %s",
              bound,
              rotation > 2 * residual.spectral
                  ? c.s ? "the gap is too narrow for an S that is so nearly singular"
                        : "the gap is too narrow"
                  : "S is too nearly singular");
}
