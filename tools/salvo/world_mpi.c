#include "world.h"

#include <mpi.h>
#include <stdlib.h>

void world_start(void) {
  /* Without a launcher, Open MPI would start a daemon, which is slow and needs ssh. */
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
}

void world_stop(void) {
  MPI_Finalize();
}

bool world_is_root(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 0;
}

salvo_status world_create_context(const salvo_context_options *options, salvo_context **context) {
  return salvo_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), options, context);
}

void world_sum(double *values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void world_max(double *values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

void world_broadcast(void *data, size_t bytes) {
  MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void world_barrier(void) {
  MPI_Barrier(MPI_COMM_WORLD);
}
