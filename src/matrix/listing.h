#ifndef SALVO_MATRIX_LISTING_H
#define SALVO_MATRIX_LISTING_H

#include "matrix/matrix.h"

struct listing {
  int form;        /* of the matrix that is listed */
  int mirror_form; /* unless 0, each block off the diagonal also has its mirror image, in this form
                    */
  bool mirrors_diagonal;    /* the blocks on the diagonal have one too */
  const int16_t *log_norms; /* by stored block; may be NULL */
  struct device *place;     /* the device on which the values are read, or NULL for the host */
};

/* Lists this rank's blocks, images first. A ref has its position in the listed matrix, and its tag
 * is the form that turns the stored values into that block. */
salvo_status matrix_list_blocks(const salvo_matrix *matrix, struct listing listing,
                                struct ref_list *list);

#endif
