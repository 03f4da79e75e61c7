/* Builds H and S for a ring of dimers, block by block, and computes the density matrix. */
#include <salvo.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#if USE_MPI
#include <mpi.h>
#endif

enum { DIMERS = 200 };

/* Between the two atoms of a dimer, and between neighbouring dimers. */
static const double strong = -1, weak = -0.4, overlap = 0.1;

static void check(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "%s\n", salvo_error_message());
  exit(1);
}

/* Any rank, and any thread, may put any block. Of a symmetric pair, one is enough. */
static salvo_matrix *build(salvo_context *context, salvo_distribution *distribution,
                           const char *name, double on_site, double within, double between) {
  const double own[] = {on_site, within, within, on_site}, to_next[] = {0, between, 0, 0};
  salvo_matrix *matrix = NULL;
  check(salvo_matrix_create(distribution, name, SALVO_DOUBLE, SALVO_SYMMETRIC, &matrix));
  for (int i = salvo_context_rank(context); i < DIMERS; i += salvo_context_ranks(context)) {
    check(salvo_matrix_put_block(matrix, i, i, own));
    check(salvo_matrix_put_block(matrix, i, (i + 1) % DIMERS, to_next));
  }
  check(salvo_matrix_assemble(matrix));
  return matrix;
}

static double band_energy(salvo_context *context) {
  int32_t sizes[DIMERS];
  for (int i = 0; i < DIMERS; i++) sizes[i] = 2;
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  check(salvo_grid_create(context, 0, 0, NULL, &grid));
  check(salvo_distribution_create(grid, DIMERS, DIMERS, sizes, sizes, NULL, NULL, &distribution));
  salvo_matrix *h = build(context, distribution, "H", 0, strong, weak);
  salvo_matrix *s = build(context, distribution, "S", 1, -overlap * strong, -overlap * weak);
  salvo_matrix *p = NULL;
  check(salvo_matrix_create_like(h, "P", &p));

  const salvo_solver_options options = {.size = sizeof options, .eps = 1e-8};
  salvo_scalar energy;
  check(salvo_density_matrix(h, s, NULL, DIMERS, p, &options, NULL));
  check(salvo_matrix_dot(p, h, &energy));
  return energy.re;
}

/* S = I - overlap H, so the two share the Bloch waves. */
static double exact_band_energy(void) {
  double energy = 0;
  for (int k = 0; k < DIMERS; k++) {
    const double hopping =
        sqrt(strong * strong + weak * weak + 2 * strong * weak * cos(2 * M_PI * k / DIMERS));
    energy -= hopping / (1 + overlap * hopping);
  }
  return energy;
}

int main(void) {
  salvo_context *context = NULL;
#if USE_MPI
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  check(salvo_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), NULL, &context));
#else
  check(salvo_context_create(NULL, &context));
#endif
  const double found = band_energy(context), exact = exact_band_energy();
  if (salvo_context_rank(context) == 0) printf("Tr(P H) = %.8f, exactly %.8f\n", found, exact);
  check(salvo_context_destroy(context)); /* and all that was created in it */
#if USE_MPI
  MPI_Finalize();
#endif
  return !(fabs(found / exact - 1) < 1e-7);
}
