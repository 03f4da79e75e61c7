/* Counts through MPI's profiling interface. */
#include "limits/mpi_watch.h"

struct mpi_watch mpi_watch;

#if SALVO_WITH_MPI
#include <mpi.h>

static int made_communicator(int code) {
  mpi_watch.communicators_made++;
  mpi_watch.communicators_alive++;
  return code;
}

static int made_type(int code) {
  mpi_watch.types_made++;
  mpi_watch.types_alive++;
  return code;
}

static int counted(int count) {
  if (count > mpi_watch.largest_count) mpi_watch.largest_count = count;
  return count;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
  return made_communicator(PMPI_Comm_dup(comm, newcomm));
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm) {
  return made_communicator(PMPI_Comm_split(comm, color, key, newcomm));
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
  return made_communicator(PMPI_Comm_split_type(comm, split_type, key, info, newcomm));
}

int MPI_Comm_free(MPI_Comm *comm) {
  mpi_watch.communicators_alive--;
  return PMPI_Comm_free(comm);
}

int MPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype) {
  return made_type(PMPI_Type_contiguous(counted(count), oldtype, newtype));
}

int MPI_Type_create_struct(int count, const int array_of_block_lengths[],
                           const MPI_Aint array_of_displacements[],
                           const MPI_Datatype array_of_types[], MPI_Datatype *newtype) {
  return made_type(PMPI_Type_create_struct(count, array_of_block_lengths, array_of_displacements,
                                           array_of_types, newtype));
}

int MPI_Type_free(MPI_Datatype *type) {
  mpi_watch.types_alive--;
  return PMPI_Type_free(type);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Isend(buf, counted(count), datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Irecv(buf, counted(count), datatype, source, tag, comm, request);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  mpi_watch.collectives++;
  return PMPI_Bcast(buffer, counted(count), datatype, root, comm);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  mpi_watch.collectives++;
  return PMPI_Allreduce(sendbuf, recvbuf, counted(count), datatype, op, comm);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  mpi_watch.collectives++;
  return PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}
#endif
