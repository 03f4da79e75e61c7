/* The frame of every operation: it checks the matrices, has the ranks agree, and settles where the
 * work is done. */
#ifndef SALVO_OPS_OPERATION_H
#define SALVO_OPS_OPERATION_H

#include "device/arrays.h"
#include "device/axpys.h"
#include "matrix/residence.h"
#include "matrix/symmetry.h"
#include "ops/scratch.h"

enum { MOST_MATRICES = 3 };

struct operation {
  salvo_context *context;
  const salvo_matrix *matrices[MOST_MATRICES]; /* the first is never NULL */
  /* The caller sets it, unless the ranks have begun their call already. */
  const struct call *call;
  bool takes_any_diagonal; /* diagonal blocks need not have their matrix's symmetry */
  struct device *device;   /* where the matrices' values are; NULL for the host */
  struct scope scope;
  struct scratch scratch; /* on the device */
};

enum preference {
  NEEDS_NO_VALUES,
  NEEDS_HOST,
  FOLLOWS_VALUES, /* the device, if any of the matrices is there and all fit */
  PREFERS_DEVICE
};

struct operation operation_open(enum timer timer, const salvo_matrix *first,
                                const salvo_matrix *second, const salvo_matrix *third);

/* Collective. `status` is how the operation's own checks went. */
salvo_status operation_begin(struct operation *operation, salvo_status status,
                             enum preference preference);

/* The local part of that, for matrices that an earlier operation of this call has checked, and
 * whose values will not go to MPI. */
salvo_status operation_settle(struct operation *operation, enum preference preference);

/* The engine that works where the values are. */
static inline const struct engine *operation_engine(const struct operation *operation) {
  return operation->device ? &gpu_engine : &cpu_engine;
}

static inline struct workspace operation_workspace(struct operation *operation) {
  return (struct workspace){&operation->scope, &operation->scratch};
}

/* Collective, with one status on all ranks. This rank's share of a measure of the first matrix, and
 * for a dot product the second. */
salvo_status operation_measure(struct operation *operation, enum measure measure,
                               struct reduction_result *result);

/* Moves to the host, for when the device has no room for more. */
salvo_status operation_leave_device(struct operation *operation);

/* Collective. Waits for the device, whose failure loses `result` unless that is NULL. Inside a
 * solver on one rank it does not wait. */
salvo_status operation_finish(struct operation *operation, salvo_matrix *result);

/* Returns the status. */
salvo_status operation_close(struct operation *operation, salvo_status status);

/* Checks that op(from) has the type and the block sizes of `to`. */
salvo_status check_conformity(salvo_op op, const salvo_matrix *from, const salvo_matrix *to);

salvo_status check_square(const salvo_matrix *matrix);

/* An array may be NULL only if it has no elements. */
salvo_status check_array(const void *array, int64_t elements, const char *name);

/* For a result that is replaced, and so is not among the operation's matrices. */
salvo_status check_target(const salvo_matrix *operand, const salvo_matrix *target);

/* Collective. The checks and the agreement alone, for a call that is made of other operations. */
salvo_status begin_composite(const struct call *call, const salvo_matrix *first,
                             const salvo_matrix *second, salvo_status status);

#endif
