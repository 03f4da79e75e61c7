/* Derives a distribution from a matrix that is square block by block. */
#ifndef SALVO_LOCALITY_DERIVE_H
#define SALVO_LOCALITY_DERIVE_H

#include "matrix/matrix.h"

struct derivation {
  const salvo_matrix *matrix;
  double eps;
  bool is_relative; /* eps is for the matrix scaled to a largest block of 1 */
  /* Unless NULL, larger blocks, which the result has and whose owners count as the present ones. */
  const salvo_distribution *joined;
  bool finds_molecules; /* never with `joined`: neighbours with much the same pattern stay together
                         */
  /* The saving over so many products must repay moving so many matrices like this one. */
  double products, matrices;
};

/* Collective. Gives NULL if no other distribution repays the move. */
salvo_status derive_distribution(const struct derivation *request, salvo_distribution **derived,
                                 salvo_forecast *forecast);

#endif
