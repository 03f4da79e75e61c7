/* Periodic lattices of molecules, too large for a dense model. */
#ifndef SALVO_TESTS_LATTICE_H
#define SALVO_TESTS_LATTICE_H

#include "matrix/matrix.h"
#include "support/harness.h"

/* Molecules up to `reach` apart have blocks, which shrink by `decay` for each unit of distance. */
struct lattice {
  int64_t length, width;
  double reach, decay;
  int32_t atoms[3];  /* the sizes of a molecule's blocks, up to the first 0 */
  bool is_shuffled;  /* by molecules */
  bool is_staggered; /* the diagonal has 1 and -1 like a checkerboard, instead of 1 */
  salvo_symmetry symmetry;
};

/* Collective. On the default distribution; real and symmetric in its values. It reseeds the random
 * numbers, so equal lattices give equal matrices. */
salvo_matrix *lattice_matrix(salvo_context *context, struct lattice lattice);

/* Collective. A copy on that distribution. */
salvo_matrix *copy_on(salvo_distribution *distribution, const salvo_matrix *matrix);

/* Collective. The work and the traffic since `start`, which were this rank's counters. */
struct effort {
  double flop, imbalance, bytes, all_bytes;
};

struct effort effort_since(salvo_context *context, salvo_counters start);

#endif
