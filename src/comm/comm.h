/* All communication. comm_mpi.c implements it, or comm_serial.c in a build without MPI. */
#ifndef SALVO_COMM_COMM_H
#define SALVO_COMM_COMM_H

#include "base/status.h"

#include <stdbool.h>

struct comm {
  int rank, size;
  int64_t bytes_sent, messages_sent; /* to single peers */
  int largest_count;                 /* that MPI is given; tests lower it, alike on all ranks */
  struct transport *transport;       /* NULL on a single rank */
};

/* Duplicates the communicator with this Fortran handle. NULL stands for this process alone. */
salvo_status comm_open(struct comm *comm, const int *communicator);
void comm_close(struct comm *comm);

/* Local. Fails if MPI's thread level forbids this thread to communicate. Reductions check that
 * themselves, and every collective call begins with one. */
salvo_status comm_check_thread(const struct comm *comm);

/* Collectives, in place. */
enum reduce_op { REDUCE_SUM, REDUCE_MAX };
salvo_status comm_reduce_integers(struct comm *comm, enum reduce_op how, int64_t *values,
                                  int64_t count);
salvo_status comm_reduce_reals(struct comm *comm, enum reduce_op how, double *values,
                               int64_t count);
/* In one reduction, the first `maxima` values become their maxima, and the others their sums. None
 * is negative. */
salvo_status comm_reduce_mixed(struct comm *comm, int64_t *values, int64_t maxima, int64_t count);
salvo_status comm_sum_floats(struct comm *comm, float *values, int64_t count);
/* Bitwise or: each byte is 0 on all ranks but one. */
salvo_status comm_or_bytes(struct comm *comm, void *data, int64_t bytes);
salvo_status comm_broadcast(struct comm *comm, void *data, int64_t bytes, int root);

/* Sends values[r] to rank r, and replaces it with what rank r sent. */
salvo_status comm_all_to_all(struct comm *comm, int64_t *values);

/* Among the ranks on this one's node that pass the same key: its place, and their number. */
salvo_status comm_count_on_node(struct comm *comm, uint64_t key, int *place, int *count);

/* This process's rank in MPI_COMM_WORLD, and its size. Local, and only for an MPI context. */
void comm_find_in_world(int *rank, int *size);

/* Whether MPI is known to take pointers to CUDA's device memory in this run. Local. */
bool comm_takes_cuda_memory(const struct comm *comm);

/* Start a transfer of any size with another rank. Both sides know the size, and skip one of 0.
 * Transfers between two ranks pair up in the order in which each side starts them. Between waits, a
 * rank starts at most two sends and two receives per peer. comm_wait() reports their failures. */
void comm_send(struct comm *comm, int peer, const void *data, int64_t bytes);
void comm_receive(struct comm *comm, int peer, void *data, int64_t bytes);

/* For exchange.h. An offer is a send of up to SMALL_OFFER_BYTES, even of none. Of more, it only
 * announces the size. The peer waits to look at it, and must then receive or discard a small one.
 */
enum { SMALL_OFFER_BYTES = 1 << 14 };
void comm_offer(struct comm *comm, int peer, const void *data, int64_t bytes);
salvo_status comm_look_at_offer(struct comm *comm, int peer, int64_t *bytes, bool *is_announced);
void comm_discard(struct comm *comm, int peer, int64_t bytes);

/* Lets started transfers advance: most MPIs move data only inside a call. Returns whether all are
 * done. */
bool comm_progress(struct comm *comm);

salvo_status comm_wait(struct comm *comm);

#endif
