/* Where matrices' values are. An operation marks its matrices as busy; when the device runs short,
 * the one that has been idle longest moves to the host. */
#ifndef SALVO_MATRIX_RESIDENCE_H
#define SALVO_MATRIX_RESIDENCE_H

#include "matrix/matrix.h"

/* Enter a matrix in its context's list, and take it out. */
void residence_enrol(salvo_matrix *matrix);
void residence_withdraw(salvo_matrix *matrix);

/* Makes these matrices, some of which may be NULL or the same, the busy ones. One that is lent
 * loses a device's copy from an earlier call, so this comes before any look at where the values
 * are. */
void residence_hold(salvo_context *context, const salvo_matrix *const *matrices, int count);

/* For a call that ends the caller's pointers, whether or not it changes the values. */
void residence_end_loan(salvo_matrix *matrix);

/* Where values are is no part of a matrix's content, so this takes one that is const. */
static inline struct storage *matrix_storage(const salvo_matrix *matrix) {
  return (struct storage *)&matrix->storage;
}

/* Makes the index and the values accessible on the host. Threads may call it at once. */
salvo_status matrix_to_host(const salvo_matrix *matrix, salvo_access access);

#endif
