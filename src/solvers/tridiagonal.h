#ifndef SALVO_SOLVERS_TRIDIAGONAL_H
#define SALVO_SOLVERS_TRIDIAGONAL_H

enum { LARGEST_TRIDIAGONAL = 1000 };

/* Real and symmetric. beside[i] couples rows i and i + 1. */
struct tridiagonal {
  int size;
  double diagonal[LARGEST_TRIDIAGONAL], beside[LARGEST_TRIDIAGONAL];
};

struct eigenpair {
  double value;
  double last; /* the size of the unit eigenvector's last component */
};

/* The lowest with a `sign` of 1, and the highest with -1. */
struct eigenpair tridiagonal_extreme(const struct tridiagonal *matrix, double sign);

#endif
