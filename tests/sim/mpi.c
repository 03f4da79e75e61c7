/* A GPU-aware MPI, through the profiling interface. Like a real one, it knows nothing of
 * streams. */
#include "sim/internal.h"

#include <mpi.h>

int MPIX_Query_cuda_support(void); // NOLINT(readability-redundant-declaration): not in every mpi.h

int MPIX_Query_cuda_support(void) {
  return (int)sim.gpu_aware_mpi;
}

static void *reachable(const void *address, int bytes) {
  sim_lock();
  const struct allocation *allocation = sim_find(address);
  if (allocation && allocation->kind != PINNED) {
    if (!sim.gpu_aware_mpi) sim_abort("device memory is handed to an MPI that cannot take it");
    if (allocation->kind == ORDERED) sim_abort("stream-ordered memory is handed to MPI");
    if (!sim_has_context(allocation->device))
      sim_abort("MPI is handed memory of a device that is not current");
    sim_counters.mpi_device_bytes += bytes;
    address = allocation->alias + ((const char *)address - allocation->address);
  }
  sim_unlock(cudaSuccess);
  return (void *)address;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Isend(reachable(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Irecv(reachable(buf, count), count, datatype, source, tag, comm, request);
}
