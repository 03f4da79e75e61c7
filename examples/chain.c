/* Builds the hopping matrix H of a chain of atoms, block by block, and squares it. */
#include <salvo.h>

#include <stdio.h>
#include <stdlib.h>

#if USE_MPI
#include <mpi.h>
#endif

enum { ATOMS = 100, ORBITALS = 2 };

static void check(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "%s\n", salvo_error_message());
  exit(1);
}

/* Returns the number of this rank's blocks that are wrong. */
static int square_chain(salvo_context *context) {
  int32_t sizes[ATOMS];
  for (int atom = 0; atom < ATOMS; atom++) sizes[atom] = ORBITALS;
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *h = NULL, *square = NULL;
  check(salvo_grid_create(context, 0, 0, NULL, &grid));
  check(salvo_distribution_create(grid, ATOMS, ATOMS, sizes, sizes, NULL, NULL, &distribution));
  check(salvo_matrix_create(distribution, "H", SALVO_DOUBLE, SALVO_GENERAL, &h));
  check(salvo_matrix_create(distribution, "H H", SALVO_DOUBLE, SALVO_GENERAL, &square));

  /* Any rank, and any thread, may put any block. */
  const double hopping[ORBITALS * ORBITALS] = {-1, 0, 0, -1};
  for (int atom = salvo_context_rank(context); atom < ATOMS; atom += salvo_context_ranks(context)) {
    check(salvo_matrix_put_block(h, atom, (atom + 1) % ATOMS, hopping));
    check(salvo_matrix_put_block(h, (atom + 1) % ATOMS, atom, hopping));
  }
  check(salvo_matrix_assemble(h));

  const salvo_multiply_options options = {.size = sizeof options, .eps = 1e-8};
  check(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), h, h, salvo_real(0), square,
                       &options, NULL));

  /* Two hops lead back in two ways, and to a second neighbour in one. */
  int wrong = 0;
  salvo_matrix_info info = {.size = sizeof info};
  check(salvo_matrix_get_info(square, &info));
  for (int64_t i = 0; i < info.local_blocks; i++) {
    salvo_block block;
    check(salvo_matrix_block_at(square, i, SALVO_READ, &block));
    wrong += *(const double *)block.values != (block.row == block.col ? 2 : 1);
  }
  printf("rank %d holds %d blocks of H H\n", salvo_context_rank(context), (int)info.local_blocks);
  return wrong;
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
  const int wrong = square_chain(context);
  check(salvo_context_destroy(context)); /* and all that was created in it */
#if USE_MPI
  MPI_Finalize();
#endif
  return wrong != 0;
}
