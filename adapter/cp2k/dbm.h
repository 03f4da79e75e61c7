/* DBM, the library beneath CP2K's tensors, as the recognised versions declare it. The functions
 * are weak, as the host need not be CP2K. */
#ifndef SALVO_ADAPTER_DBM_H
#define SALVO_ADAPTER_DBM_H

#include <mpi.h>
#include <stdbool.h>

struct dbm;
struct dbm_iterator;

/* No function tells a distribution's communicator. */
struct dbm_distribution {
  int references;
  struct dbm_axis {
    int count;
    const int *owners;
    int local_count;
    const int *locals;
    MPI_Comm comm;
    int ranks, rank, shards;
  } rows, cols;
  MPI_Comm comm; /* Cartesian */
  int ranks, rank;
};

#ifndef DBM_FUNCTION
#define DBM_FUNCTION __attribute__((weak))
#endif

DBM_FUNCTION const struct dbm_distribution *dbm_get_distribution(const struct dbm *matrix);
DBM_FUNCTION void dbm_distribution_row_dist(const struct dbm_distribution *distribution, int *count,
                                            const int **owners);
DBM_FUNCTION void dbm_distribution_col_dist(const struct dbm_distribution *distribution, int *count,
                                            const int **owners);
DBM_FUNCTION void dbm_get_row_sizes(const struct dbm *matrix, int *count, const int **sizes);
DBM_FUNCTION void dbm_get_col_sizes(const struct dbm *matrix, int *count, const int **sizes);
DBM_FUNCTION int dbm_get_num_blocks(const struct dbm *matrix);
DBM_FUNCTION int dbm_get_nze(const struct dbm *matrix);
DBM_FUNCTION void dbm_get_block_p(struct dbm *matrix, int row, int col, double **values, int *rows,
                                  int *cols);
DBM_FUNCTION void dbm_clear(struct dbm *matrix);
DBM_FUNCTION void dbm_zero(struct dbm *matrix);

/* All threads call these, within a parallel region. */
DBM_FUNCTION void dbm_reserve_blocks(struct dbm *matrix, int count, const int *rows,
                                     const int *cols);
DBM_FUNCTION void dbm_iterator_start(struct dbm_iterator **iterator, const struct dbm *matrix);
DBM_FUNCTION int dbm_iterator_num_blocks(const struct dbm_iterator *iterator);
DBM_FUNCTION void dbm_iterator_next_block(struct dbm_iterator *iterator, int *row, int *col,
                                          double **values, int *rows, int *cols);
DBM_FUNCTION void dbm_iterator_stop(struct dbm_iterator *iterator);

#endif
