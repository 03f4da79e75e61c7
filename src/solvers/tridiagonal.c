#include "solvers/tridiagonal.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* Factors T / scale - shift I as L D L^T. Returns whether it is positive definite. */
static bool factor(const struct tridiagonal *t, double scale, double shift, double *pivots) {
  for (int i = 0; i < t->size; i++) {
    const double coupling = i > 0 ? t->beside[i - 1] / scale : 0;
    pivots[i] = t->diagonal[i] / scale - shift - (i > 0 ? coupling * coupling / pivots[i - 1] : 0);
    if (pivots[i] <= DBL_EPSILON * DBL_EPSILON) return false;
  }
  return true;
}

/* One step of inverse iteration. */
static void solve(const struct tridiagonal *t, double scale, const double *pivots, double *x) {
  double squares = 0;
  for (int i = 1; i < t->size; i++) x[i] -= t->beside[i - 1] / scale / pivots[i - 1] * x[i - 1];
  for (int i = t->size - 1; i >= 0; i--) {
    x[i] = (x[i] - (i + 1 < t->size ? t->beside[i] / scale * x[i + 1] : 0)) / pivots[i];
    squares += x[i] * x[i];
  }
  for (int i = 0; i < t->size; i++) x[i] /= sqrt(squares);
}

struct eigenpair tridiagonal_extreme(const struct tridiagonal *matrix, double sign) {
  double largest = DBL_MIN, pivots[LARGEST_TRIDIAGONAL] = {0}, vector[LARGEST_TRIDIAGONAL] = {1};
  for (int i = 0; i < matrix->size; i++)
    largest =
        fmax(largest, fmax(fabs(matrix->diagonal[i]), i > 0 ? fabs(matrix->beside[i - 1]) : 0));
  /* With entries up to 1, the eigenvalues lie within 3. */
  const double scale = sign * largest;
  double below = -4, above = 4;
  for (int step = 0; step < DBL_MANT_DIG + 4; step++) {
    const double middle = (below + above) / 2;
    *(factor(matrix, scale, middle, pivots) ? &below : &above) = middle;
  }
  factor(matrix, scale, below - 1e-12, pivots);
  for (int step = 0; step < 3; step++) solve(matrix, scale, pivots, vector);
  return (struct eigenpair){above * scale, fabs(vector[matrix->size - 1])};
}
