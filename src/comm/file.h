/* MPI-IO, for ranks that each read or write their own parts of one file. file_mpi.c implements it,
 * or file_serial.c in a build without MPI. */
#ifndef SALVO_COMM_FILE_H
#define SALVO_COMM_FILE_H

#include "comm/comm.h"

struct comm_file {
  bool is_open;
  int handle; /* Fortran's, which needs no mpi.h */
};

/* These four are local, and need more than one rank. Each returns 0 or an errno. A file that ends
 * before the bytes do gives ENODATA. Closing a file that was written brings it to the disk. */
int comm_file_open(struct comm_file *file, const struct comm *comm, int descriptor, bool writes);
int comm_file_read(const struct comm_file *file, int64_t offset, void *data, int64_t bytes);
int comm_file_write(const struct comm_file *file, int64_t offset, const void *data, int64_t bytes);
int comm_file_close(struct comm_file *file, bool was_written);

/* Collective. Replaces the values by their reduction over the lower ranks, or by 0 on rank 0. That
 * tells a rank where its part of a file starts. */
salvo_status comm_reduce_lower_ranks(struct comm *comm, enum reduce_op how, int64_t *values,
                                     int count);

#endif
