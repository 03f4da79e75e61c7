/* Small problems for the solvers, built from known eigenvalues and random eigenvectors. A test runs
 * for each type, with a filter and without. */
#ifndef SALVO_TESTS_BENCH_H
#define SALVO_TESTS_BENCH_H

#include "support/dense.h"

enum { BLOCKS = 8, N = 24, MOST_MODELS = 64 };

struct bench {
  salvo_context *context;
  salvo_type type;
  struct dense *vectors;
  struct dense *models[MOST_MODELS];
  int count;
  salvo_solver_options options;
  salvo_solver_result result;
  int64_t reports;
};

/* The bench frees its models and matrices. */
struct dense *new_model(struct bench *b);
salvo_matrix *new_result(struct bench *b);

/* A unitary matrix. */
struct dense *random_vectors(struct bench *b);

/* left diag(values^power) right^H. */
struct dense *compose(struct bench *b, const struct dense *left, const double *values, double power,
                      const struct dense *right);

/* These two are stored as Hermitian or as general, on a distribution that is drawn at random. */
salvo_matrix *hermitian_input(struct bench *b, struct dense *model);
salvo_matrix *with_eigenvalues(struct bench *b, const double *values);

struct pencil {
  salvo_matrix *h, *s;
  struct dense *orbitals;
};

struct pencil make_pencil(struct bench *b, const double *energies);

/* N values in a geometric series, of which the last is `ratio` times the first. */
void spread(double *values, double first, double ratio);

/* The tolerance is relative, in the Frobenius norm. */
void expect(struct bench *b, salvo_matrix *matrix, const struct dense *wanted, double tolerance);

/* What rounding and the filter allow, for a problem that magnifies errors this much. */
static inline double accuracy(const struct bench *b, double condition) {
  return condition * (1e-14 + 4 * b->options.eps);
}

/* With the argument `brief`, a test takes each type and each filter once. */
void bench_read_arguments(int argc, char **argv);
void bench_run(void **state);

#define SOLVER_TEST(check)                                                                         \
  {                                                                                                \
#check, bench_run, NULL, NULL, &(void (*)(struct bench *)) {                                   \
      check                                                                                        \
    }                                                                                              \
  }

#endif
