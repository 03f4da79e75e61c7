/* What test_dbm.c needs of DBM beyond what the adapter does. */
#ifndef SALVO_TESTS_DBM_CALLS_H
#define SALVO_TESTS_DBM_CALLS_H

#define DBM_FUNCTION
#include "../../adapter/cp2k/dbm.h"

#include <stdint.h>

void dbm_library_init(void);
void dbm_distribution_new(struct dbm_distribution **distribution, int communicator, int rows,
                          int cols, const int *row_owners, const int *col_owners);
void dbm_distribution_release(struct dbm_distribution *distribution);
void dbm_create(struct dbm **matrix, struct dbm_distribution *distribution, const char *name,
                int rows, int cols, const int *row_sizes, const int *col_sizes);
void dbm_release(struct dbm *matrix);
int dbm_get_stored_coordinates(const struct dbm *matrix, int row, int col);
void dbm_put_block(struct dbm *matrix, int row, int col, bool adds, const double *values);
void dbm_multiply(bool transposes_a, bool transposes_b, double alpha, const struct dbm *a,
                  const struct dbm *b, double beta, struct dbm *c, bool retains_sparsity,
                  double eps, int64_t *flop);

#endif
