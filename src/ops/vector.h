/* Products of matrices with vectors.
 *
 * On one rank the vectors are whole, and lie where the matrix does. On several, each rank has its
 * share of them on the host. A product then fetches the pieces of x that the rank's blocks touch,
 * and sends their pieces of y home. The ranks plan that together when they first meet a matrix.
 * Afterwards they do not stop to agree: a rank that fails keeps its failure, goes on exchanging
 * messages, and tells the others in the next agreement. */
#ifndef SALVO_OPS_VECTOR_H
#define SALVO_OPS_VECTOR_H

#include "matrix/halo.h"
#include "ops/operation.h"

/* Whether op(matrix) can be multiplied as it is stored. All ranks get the same answer. */
static inline bool applier_takes(salvo_op op, const salvo_matrix *matrix) {
  return op == SALVO_OP_NONE &&
         (matrix->symmetry == SALVO_GENERAL || !matrix->context->any_rank_has_device);
}

/* To be called before anything is allocated. All ranks get the same answer. */
salvo_status vector_check_length(const salvo_matrix *matrix);

/* How one matrix meets vectors on several ranks. The rows go with y, and the columns with x. */
struct matvec_plan {
  const salvo_matrix *matrix;
  struct matvec_plan *older;
  struct line_set lines[AXES];
  char *footprints[AXES]; /* the pieces at those lines, on the host */
  struct dual_buffer starts;
  struct halo halos[AXES];
};

/* Multiplies such matrices with vectors. They have the same block sizes, and must not change until
 * it is closed. While it is open, no other operation may run. */
struct applier {
  /* The caller sets these, and leaves the rest zero. Vectors that do not exist yet are created,
   * with room for a share of y unless their `bytes` are set. Closing releases them. */
  struct dual_buffer *vectors;
  int vector_count;
  bool shares_nothing; /* the caller moves the footprints itself, so no halo is planned */

  salvo_context *context; /* NULL until the first matrix */
  struct scope scope;
  struct homes homes;   /* on several ranks; by the first matrix's distribution */
  int64_t length;       /* of this rank's share of y */
  salvo_status failure; /* this rank's, which the others do not know yet */
  struct matvec_plan *plans;

  /* For the current matrix, which is the operation's first. */
  struct operation operation;
  bool has_operation;
  struct matvec_plan *plan;
  const struct engine *engine;
  struct matvec matvec;
  struct acc_memory footprints[AXES]; /* on the device */
};

static inline bool applier_is_distributed(const struct applier *applier) {
  return applier->context->comm.size > 1;
}

/* Where the vectors lie. */
static inline struct device *applier_place(const struct applier *applier) {
  return applier_is_distributed(applier) ? NULL : applier->operation.device;
}

/* Collective. Makes this the current matrix. `status` is how the caller's own work went, and may be
 * a failure only for the first. */
salvo_status applier_select(struct applier *applier, const salvo_matrix *matrix,
                            salvo_status status);

/* Collective. y = A x, where the two are different vectors. */
void applier_run(struct applier *applier, const struct dual_buffer *x, struct dual_buffer *y);

/* The local part of that on several ranks: from the plan's footprint of x to its footprint of y. */
salvo_status applier_multiply_footprints(const struct applier *applier);

/* Returns the status, which must be one that the ranks agreed on after the last product. */
salvo_status applier_close(struct applier *applier, salvo_status status);

#endif
