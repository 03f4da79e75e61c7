/* What the files that call MPI share. */
#ifndef SALVO_COMM_MPI_HANDLE_H
#define SALVO_COMM_MPI_HANDLE_H

#include "comm/comm.h"

#include <mpi.h>

/* For more than one rank. */
MPI_Comm mpi_handle(const struct comm *comm);

/* Turns MPI's code into a status, with the message "MPI failed to ACTION". */
salvo_status mpi_checked(int code, const char *action);

#endif
