/* A halo exchange moves the pieces of a vector between their homes and the ranks whose footprints
 * have them. Only ranks that share a piece send a message, and running it takes no memory. */
#ifndef SALVO_MATRIX_HALO_H
#define SALVO_MATRIX_HALO_H

#include "matrix/homes.h"

/* Runs of elements that two arrays have in common. */
struct links {
  struct link *list;
  int64_t count;
};

/* The messages with which an array reaches other ranks, or they reach it. */
struct messages {
  struct links links; /* between the array and `values` */
  struct peer *peers; /* by ascending rank */
  int peer_count;
  char *values;
};

struct halo {
  struct comm *comm;
  salvo_type type;
  struct links own; /* between the footprint and this rank's share */
  struct messages of_footprint, of_share;
};

/* Collective; `status` is how making the footprint went. Its lines have the sizes of the homes'. */
salvo_status halo_create(const struct homes *homes, const struct line_set *footprint,
                         salvo_type type, salvo_status status, struct scope *scope,
                         struct halo *halo);

/* These two are collective, but a failure of MPI is known only to the ranks that see it. */

/* Fills the footprint from the shares. */
salvo_status halo_fetch(const struct halo *halo, const void *share, void *footprint);

/* Sets the share to the sum of all footprints, or for doubles to the largest of them and 0. The
 * home's own term comes first, and then the others by rank. */
salvo_status halo_reduce(const struct halo *halo, enum reduce_op how, const void *footprint,
                         void *share, int64_t share_elements);

#endif
