/* Brings blocks to a matrix's stored positions, and combines them with what is there. */
#ifndef SALVO_OPS_UPDATE_H
#define SALVO_OPS_UPDATE_H

#include "matrix/listing.h"
#include "matrix/merge.h"
#include "ops/operation.h"

/* Collective. Lists the blocks of `from` that `layout` would store, on the ranks that would,
 * sorted. Their values end up where the operation is, which may have had to move to the host. */
salvo_status align_blocks(struct operation *operation, const salvo_matrix *from,
                          struct listing listing, const salvo_matrix *layout, struct merge *merge);

/* target = beta target, and then the action with alpha times each ref. A block that had no value is
 * set instead of added to. Up to two refs may have one position, and a ref without values is
 * zeros. */
struct update {
  enum pattern pattern;
  salvo_scalar alpha, beta;
  enum axpy_action action;
};

/* Collective. It leaves the work queued, so end with operation_finish(). `status` is how making the
 * sorted refs went. */
salvo_status update_matrix(struct operation *operation, salvo_status status, struct merge *merge,
                           struct update update, salvo_matrix *target);

/* Collective. Updates `to` with the listed blocks of `from`. Where no block changes its rank, a
 * device does that by its own index. */
salvo_status update_from(struct operation *operation, const salvo_matrix *from,
                         struct listing listing, struct update update, salvo_matrix *to);

/* If it returns true, the device has taken the sum, and this was collective like update_matrix().
 * Otherwise the operation is on the host, and `status` is this rank's own. */
bool sum_on_device(struct operation *operation, struct sum *sum, salvo_status *status);

#endif
