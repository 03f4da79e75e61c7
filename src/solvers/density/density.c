#include "solvers/density/density.h"

#include "solvers/attempts.h"
#include "solvers/hermitian.h"
#include "solvers/residual.h"

#include <math.h>

/* What subtracting the centre leaves of H is only this certain, relative to the centre. */
#define CENTRING_ERROR 1e-14

double centring_error(const struct projection *projection) {
  return CENTRING_ERROR * fabs(projection->centre) / projection->unit;
}

salvo_status density_orthonormalise(struct density *d, double centre, double temperature,
                                    salvo_matrix **a, struct projection *projection) {
  struct solver *solver = d->solver;
  double typical = 0;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, a));
  TRY(shift_energy(d->h, d->basis.s, centre, *a));
  TRY(solver_typical_size(solver, *a, &typical));
  if (!isnormal(typical)) typical = temperature > 0 ? temperature * d->basis.s_scale : 1;
  *projection = (struct projection){
      .h = *a, .centre = centre, .unit = typical / d->basis.s_scale, .occupied = d->occupied};
  projection->spectrum.lower_bound = eigenvalue_of(projection, d->guess.lowest);
  projection->spectrum.upper_bound = eigenvalue_of(projection, d->guess.highest);
  solver->result = (salvo_solver_result){.basis_error = d->basis.error};
  TRY(affine(1 / typical, *a, 0, *a));
  const double resolution = temperature > 0 ? fmin(4 * temperature / projection->unit, 1) : 1;
  return basis_enter(solver, &d->basis, solver->filter * resolution, *a);
}

salvo_status density_begin_projection(struct density *d, salvo_matrix **a,
                                      struct projection *projection) {
  double trace = 0;
  TRY(real_trace(d->h, &trace));
  if (!isfinite(trace)) return fail_as_not_finite(d->h);
  TRY(density_orthonormalise(d, trace / (d->basis.s_scale * d->solver->dimension), 0, a,
                             projection));
  TRY(projection_prepare(d->solver, projection, d->basis.error, centring_error(projection)));
  d->guess.lowest = d->solver->result.lowest;
  d->guess.highest = d->solver->result.highest;
  return SALVO_SUCCESS;
}

/* The filter biases each state's occupation a little, which adds up to whole states in a large
 * matrix. The proofs count the states in ways that this scaling cannot deceive. */
static salvo_status find_normalisation(const struct density *d, double *factor) {
  const double s_scale = d->basis.s_scale;
  double trace = 0;
  TRY(count_states(d->p, d->basis.s, &trace));
  const bool is_near = fabs(trace / s_scale - d->occupied) < SETTLED * d->occupied;
  *factor = is_near ? d->occupied / trace : 1 / s_scale;
  return SALVO_SUCCESS;
}

salvo_status density_leave_basis(struct density *d, const struct projection *projection,
                                 salvo_matrix *a) {
  double factor = 0;
  d->p = projection->x;
  d->w = d->wants_w ? a : NULL;
  if (!d->w) TRY(salvo_matrix_clear(a));
  TRY(basis_leave(d->solver, &d->basis, d->p, d->w));
  TRY(find_normalisation(d, &factor));
  TRY(affine(factor, d->p, 0, d->p));
  if (!d->w) return SALVO_SUCCESS;
  return salvo_matrix_add(salvo_real(projection->centre), d->p,
                          salvo_real(factor * projection->unit), d->w);
}

salvo_status density_begin_proof(const struct density *d, struct basis *expanded) {
  TRY(basis_expand(d->solver, &d->basis, expanded));
  if (!expanded->s) return SALVO_SUCCESS;
  return check_asymmetry_effect(d->solver, d->basis.s, expanded->z_adjoint, expanded->z, 1);
}

/* W S = P H, in the orthonormal basis and relative to the spectrum's largest energy. */
salvo_status density_prove_w(const struct density *d, const struct basis *b,
                             const struct projection *projection) {
  struct solver *solver = d->solver;
  const salvo_matrix *h = NULL, *p = NULL, *w = NULL;
  const double size = fmax(fabs(energy_of(projection, projection->spectrum.lower_bound)),
                           fabs(energy_of(projection, projection->spectrum.upper_bound)));
  double error = 0;
  if (!d->w || !isnormal(size)) return SALVO_SUCCESS;
  TRY(solver_expand(solver, SALVO_OP_NONE, d->h, &h));
  TRY(solver_expand(solver, SALVO_OP_NONE, d->p, &p));
  TRY(solver_expand(solver, SALVO_OP_NONE, d->w, &w));
  const struct expression difference = {
      .left = {b->z_adjoint, b->s}, {{1 / size, {w, b->s}}, {-1 / size, {p, h}}}, {b->z}};
  const struct expression adjoint = {
      .left = {b->z_adjoint}, {{1 / size, {b->s, w}}, {-1 / size, {h, p}}}, {b->s, b->z}};
  TRY(expression_norm(&difference, &adjoint, &error));
  if (solver_accepts(solver, 2 * error, solver_error_allowed(solver))) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "rounding leaves an error of up to %g in the energy-weighted density matrix",
              2 * error);
}
