/* What a program that links mpi_watch.c asks of MPI. Without MPI, all stays 0. */
#ifndef SALVO_TESTS_LIMITS_MPI_WATCH_H
#define SALVO_TESTS_LIMITS_MPI_WATCH_H

#include <stdint.h>

struct mpi_watch {
  int64_t communicators_made, communicators_alive;
  int64_t types_made, types_alive;
  int64_t collectives;   /* reductions, broadcasts and all-to-alls */
  int64_t largest_count; /* that any transfer, reduction or datatype was given */
};

extern struct mpi_watch mpi_watch;

#endif
