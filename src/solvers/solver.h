/* What the solvers share: options, work matrices and progress. All of it is collective. */
#ifndef SALVO_SOLVERS_SOLVER_H
#define SALVO_SOLVERS_SOLVER_H

#include "ops/operation.h"
#include "ops/sums.h"

enum { MOST_WORK_MATRICES = 40, MOST_INPUTS = 3 };

/* With an error below this in the 2-norm, every eigenvalue is on its way to the right limit. */
#define SETTLED 0.1

struct solver {
  salvo_context *context;
  const salvo_matrix *model; /* whose distribution and type the work matrices have */
  salvo_matrix *own_model;   /* the model, once that is no longer the caller's; see placement.h */
  int64_t judged_bytes;      /* of the last matrix for which better owners were sought */
  double dimension;
  salvo_solver_options options; /* as the caller gave them */
  salvo_warm_start warm_start;  /* likewise; zeros if there is none */
  salvo_solver_result result;
  /* Of the current attempt; see attempts.h. */
  double filter, tolerance;
  int tightenings;
  bool needs_rigorous_bounds, may_retry;
  bool wants_precision; /* the attempt has asked for a finer filter than the finest */
  salvo_matrix *work[MOST_WORK_MATRICES];
  int work_count;
  double last_report;
  struct block_count iterate; /* the latest */
  /* Inputs that are further from Hermitian than rounding, with their anti-Hermitian parts; see
   * hermitian.h. One entry stays empty. */
  struct asymmetry {
    const salvo_matrix *matrix, *rest;
  } asymmetries[MOST_INPUTS + 1];
  int asymmetry_count;
};

/* `matrices` are all the inputs and then all the results; any but the first may be NULL. The call
 * lists all arguments but the options. Close the solver also after a failure. */
salvo_status solver_open(struct solver *solver, enum timer timer, struct call call,
                         const salvo_matrix *const *matrices, int inputs, int results,
                         const salvo_solver_options *options, const salvo_solver_result *result);

/* Returns the status. */
salvo_status solver_close(struct solver *solver, salvo_status status, salvo_solver_result *result);

/* A new, empty work matrix. Unwinding destroys those made since `work_count` was the mark. */
salvo_status solver_matrix(struct solver *solver, salvo_symmetry symmetry, salvo_matrix **matrix);
salvo_status solver_matrix_like(struct solver *solver, const salvo_matrix *model,
                                salvo_symmetry symmetry, salvo_matrix **matrix);
void solver_unwind(struct solver *solver, int mark);

static inline bool is_hermitian(const salvo_matrix *matrix) {
  return matrix_mirror_form(matrix) == mirror_form(SALVO_HERMITIAN, matrix->type);
}

/* Gives op(matrix) as products with vectors need it. It is a work matrix only if it must be. NULL
 * stays NULL. */
salvo_status solver_expand(struct solver *solver, salvo_op op, const salvo_matrix *matrix,
                           const salvo_matrix **expanded);
salvo_status solver_expand_both(struct solver *solver, const salvo_matrix *matrix,
                                const salvo_matrix **plain, const salvo_matrix **adjoint);

/* Gives a work matrix with the content of `work` and the layout of `result`. Draft all results
 * before swapping any in, which cannot fail. */
salvo_status solver_draft(struct solver *solver, salvo_matrix *work, const salvo_matrix *result,
                          salvo_matrix **draft);

/* c = alpha a b + beta c. The work matrices may get another distribution. */
salvo_status solver_multiply_at(struct solver *solver, double filter, double alpha,
                                const salvo_matrix *a, const salvo_matrix *b, double beta,
                                salvo_matrix *c);

/* With the attempt's filter. */
static inline salvo_status solver_multiply(struct solver *solver, double alpha,
                                           const salvo_matrix *a, const salvo_matrix *b,
                                           double beta, salvo_matrix *c) {
  return solver_multiply_at(solver, solver->filter, alpha, a, b, beta, c);
}

/* to = factor from + shift I; the two may be one. */
salvo_status affine(double factor, const salvo_matrix *from, double shift, salvo_matrix *to);

/* to = factor I. It is made from the model, so that it lies where that does. */
static inline salvo_status identity_like(const salvo_matrix *model, double factor,
                                         salvo_matrix *to) {
  TRY(affine(0, model, factor, to));
  return salvo_matrix_filter(to, 0);
}

static inline salvo_status real_trace(const salvo_matrix *matrix, double *trace) {
  salvo_scalar sum = {0, 0};
  const salvo_status status = salvo_matrix_trace(matrix, &sum);
  *trace = sum.re;
  return status;
}

static inline salvo_status real_dot(const salvo_matrix *a, const salvo_matrix *b, double *dot) {
  salvo_scalar sum = {0, 0};
  const salvo_status status = salvo_matrix_dot(a, b, &sum);
  *dot = sum.re;
  return status;
}

/* Tr(P S), and to = H - energy S. S is NULL in an orthonormal basis. */
static inline salvo_status count_states(const salvo_matrix *p, const salvo_matrix *s,
                                        double *count) {
  return s ? real_dot(p, s, count) : real_trace(p, count);
}

static inline salvo_status shift_energy(const salvo_matrix *h, const salvo_matrix *s, double energy,
                                        salvo_matrix *to) {
  TRY(affine(1, h, s ? 0 : -energy, to));
  return s ? salvo_matrix_add(salvo_real(-energy), s, salvo_real(1), to) : SALVO_SUCCESS;
}

static inline salvo_status fail_as_not_finite(const salvo_matrix *matrix) {
  return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" holds a NaN or an infinity", matrix->name);
}

/* The root mean square of the singular values. Fails unless it is finite. */
salvo_status solver_typical_size(const struct solver *solver, const salvo_matrix *matrix,
                                 double *size);

static inline int64_t solver_most_iterations(const struct solver *solver) {
  enum { BY_DEFAULT = 200 };
  return solver->options.max_iterations ? solver->options.max_iterations : BY_DEFAULT;
}

/* Fails if a stage that has taken so many iterations may take no more. */
salvo_status solver_check_iterations(const struct solver *solver, const char *stage,
                                     int64_t iterations, double residual);

/* Records an iteration, and tells the caller, who may cancel. */
salvo_status solver_report(struct solver *solver, const char *stage, int64_t iteration,
                           double residual, const salvo_matrix *iterate);

#endif
