/* What the solvers share: options, work matrices, progress, and the rule for stopping. All of it is
 * collective. */
#ifndef SALVO_SOLVERS_SOLVER_H
#define SALVO_SOLVERS_SOLVER_H

#include "ops/operation.h"

enum { MOST_WORK_MATRICES = 12, LANCZOS_VECTORS = 4 };

/* Below this residual, every eigenvalue is on its way to the right limit. */
#define SETTLED 0.1

struct solver {
  salvo_context *context;
  const salvo_matrix *model; /* whose distribution and type the work matrices have */
  double dimension;
  salvo_solver_options options;
  salvo_solver_result result;
  salvo_matrix *work[MOST_WORK_MATRICES];
  int work_count;
  struct dual_buffer vectors[LANCZOS_VECTORS]; /* the first is the random start */
  double last_report;
  double noise; /* the size of what one filter can do to the latest iterate */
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
void solver_unwind(struct solver *solver, int mark);

/* Gives the input itself if it is stored as Hermitian, and otherwise a checked copy that is. */
salvo_status solver_hermitian(struct solver *solver, const salvo_matrix *input,
                              const salvo_matrix **matrix);

/* Gives a work matrix with the content of `work` and the layout of `result`. Draft all results
 * before swapping any in, which cannot fail. */
salvo_status solver_draft(struct solver *solver, salvo_matrix *work, const salvo_matrix *result,
                          salvo_matrix **draft);

/* c = alpha a b + beta c, filtered. */
salvo_status solver_multiply(const struct solver *solver, double alpha, const salvo_matrix *a,
                             const salvo_matrix *b, double beta, salvo_matrix *c);

/* to = factor from + shift I; the two may be one. */
salvo_status affine(double factor, const salvo_matrix *from, double shift, salvo_matrix *to);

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

/* Records an iteration, and tells the caller. */
salvo_status solver_report(struct solver *solver, const char *stage, int64_t iteration,
                           double residual, const salvo_matrix *iterate);

/* An iteration whose error is a matrix with no eigenvalue beyond 1 in size, in exact arithmetic. */
struct convergence {
  const char *stage;
  int64_t iteration;
  double residual, previous;
  /* On the next residual in exact arithmetic. The caller sets it; it is infinite if unknown. */
  double bound;
  bool is_done, has_diverged;
};

struct convergence convergence_start(const char *stage);

/* Begins the next iteration: measures and reports its error, and judges it. Fails after too
 * many. */
salvo_status solver_judge(struct solver *solver, struct convergence *convergence,
                          const salvo_matrix *error, const salvo_matrix *iterate);

#endif
