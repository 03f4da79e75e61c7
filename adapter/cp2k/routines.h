/* CP2K's routines, with the arguments that the recognised versions declare. An optional one may be
 * NULL, and a logical is an int. CP2K's matrix type begins with DBCSR's.
 *
 * All are collective, and return false if CP2K is to do the call. */
#ifndef SALVO_ADAPTER_ROUTINES_H
#define SALVO_ADAPTER_ROUTINES_H

#include "../dbcsr/foreign.h"

struct trs4_arguments {
  struct dbcsr *p, *h, *s_inverse_root;
  int occupied;
  double threshold;
  double *chemical_potential;
  const int *has_dynamic_threshold;
  int *converged;
  const int *unit;
};

struct sqrt_arguments {
  struct dbcsr *root, *inverse_root, *matrix;
  double threshold;
  const int *symmetrizes;
  int *converged;
  const int *unit;
};

struct extremal_arguments {
  struct dbcsr *matrix;
  double *highest, *lowest;
  int *converged;
  double threshold;
  int max_iterations;
};

/* y = alpha matrix x + beta y, where x and y are matrices of one column. */
struct vector_arguments {
  struct dbcsr *matrix, *x, *y;
  double alpha, beta;
};

struct dbm_arguments {
  bool transposes_a, transposes_b;
  double alpha;
  struct dbm *a, *b;
  double beta;
  struct dbm *c;
  bool retains_sparsity;
  double eps;
  int64_t *flop;
};

bool salvo_cp2k_trs4(struct trs4_arguments arguments);
bool salvo_cp2k_sqrt(struct sqrt_arguments arguments);
bool salvo_cp2k_extremal(struct extremal_arguments arguments);
bool salvo_cp2k_vector(struct vector_arguments arguments);
bool salvo_cp2k_dot(struct dbcsr *a, struct dbcsr *b, double *dot);
bool salvo_cp2k_dbm(struct dbm_arguments arguments);

#endif
