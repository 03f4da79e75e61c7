/* P = Z X Z, where Z = S^(-1/2) and X projects on the lowest states of Z H Z. */
#include "solvers/projector.h"
#include "solvers/sqrt.h"

/* to = Z middle Z. */
static salvo_status transform(struct solver *solver, const salvo_matrix *z,
                              const salvo_matrix *middle, salvo_matrix *to) {
  const int mark = solver->work_count;
  salvo_matrix *half = NULL;
  if (!z) return middle == to ? SALVO_SUCCESS : salvo_matrix_copy(middle, to);
  TRY(solver_matrix(solver, SALVO_GENERAL, &half));
  TRY(solver_multiply(solver, 1, z, middle, 0, half));
  TRY(solver_multiply(solver, 1, half, z, 0, to));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

static salvo_status project(struct solver *solver, salvo_matrix *x, double occupied) {
  const int mark = solver->work_count;
  struct projection projection = {.x = x, .occupied = occupied};
  const struct spectrum *spectrum = &projection.spectrum;
  TRY(lanczos_enclose(solver, x, &projection.spectrum));
  solver->result =
      (salvo_solver_result){.lowest = spectrum->lower_bound, .highest = spectrum->upper_bound};
  if (occupied == 0 || occupied == solver->dimension) {
    solver->result.chemical_potential =
        occupied == 0 ? spectrum->lower_bound : spectrum->upper_bound;
    TRY(affine(0, x, occupied > 0, x));
    return salvo_matrix_filter(x, 0);
  }
  /* All states have one energy, but for noise. */
  if (spectrum->highest - spectrum->lowest <=
      gap_resolution(solver) * fmax(fabs(spectrum->lowest), fabs(spectrum->highest)))
    return fail_without_gap(solver, &projection, spectrum->lowest);
  salvo_status status = SALVO_SUCCESS;
  if (solver->options.method == SALVO_METHOD_SIGN)
    TIMED(&solver->context->timers, TIMER_SIGN, status = project_by_sign(solver, &projection));
  else
    TIMED(&solver->context->timers, TIMER_PURIFY,
          status = project_by_purifying(solver, &projection));
  solver_unwind(solver, mark);
  return status;
}

static salvo_status solve(struct solver *solver, const salvo_matrix *h, const salvo_matrix *s,
                          const salvo_matrix *z, int64_t occupied, salvo_matrix *p) {
  const struct fact fact = {"the number of occupied states", (uint64_t)occupied};
  TRY(comm_agree_on(&solver->context->comm, SALVO_SUCCESS, &fact, 1));
  if (occupied < 0 || (double)occupied > solver->dimension)
    return FAIL(SALVO_ERROR_OCCUPATION, "%" PRId64 " states cannot be occupied: \"%s\" has %.0f",
                occupied, h->name, solver->dimension);
  salvo_matrix *x = NULL, *root = NULL;
  salvo_status status = SALVO_SUCCESS;
  TRY(solver_hermitian(solver, h, &h));
  if (z) TRY(solver_hermitian(solver, z, &z));
  if (s && !z) {
    TRY(solver_matrix(solver, SALVO_HERMITIAN, &root));
    TIMED(&solver->context->timers, TIMER_SQRT, status = find_roots(solver, s, NULL, root));
    TRY(status);
    z = root;
  }
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &x));
  TRY(transform(solver, z, h, x));
  TRY(project(solver, x, (double)occupied));
  TRY(transform(solver, z, x, x));
  TRY(solver_draft(solver, x, p, &x));
  matrix_swap(p, x);
  return SALVO_SUCCESS;
}

salvo_status salvo_density_matrix(const salvo_matrix *h, const salvo_matrix *s,
                                  const salvo_matrix *s_inverse_root, int64_t occupied,
                                  salvo_matrix *p, const salvo_solver_options *options,
                                  salvo_solver_result *result) {
  REQUIRE_POINTER(h);
  REQUIRE_POINTER(p);
  struct solver solver;
  salvo_status status =
      solver_open(&solver, TIMER_DENSITY,
                  (const salvo_matrix *[]){h, s_inverse_root ? NULL : s, s_inverse_root, p}, 3, 1,
                  options, result);
  if (status == SALVO_SUCCESS) status = solve(&solver, h, s, s_inverse_root, occupied, p);
  return solver_close(&solver, status, result);
}
