#include "support/lattice.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_ATOM = 32 };

static int64_t atoms_of(const struct lattice *lattice) {
  int64_t atoms = 1;
  while (atoms < COUNT_OF(lattice->atoms) && lattice->atoms[atoms] > 0) atoms++;
  return atoms;
}

static void put_molecules(salvo_matrix *matrix, const struct lattice *lattice, int64_t row,
                          int64_t col, double coupling, double diagonal) {
  const int64_t atoms = atoms_of(lattice);
  double block[LARGEST_ATOM * LARGEST_ATOM];
  for (int64_t i = 0; i < atoms; i++)
    for (int64_t j = 0; j < atoms; j++) {
      const int32_t rows = lattice->atoms[i], cols = lattice->atoms[j];
      for (int k = 0; k < rows * cols; k++)
        block[k] = k % rows != k / rows   ? coupling / 64
                   : row == col && i == j ? diagonal
                                          : coupling;
      OK(salvo_matrix_put_block(matrix, row * atoms + i, col * atoms + j, block));
    }
}

/* The shorter way round. */
static int64_t steps_between(int64_t a, int64_t b, int64_t period) {
  return min64((a - b + period) % period, (b - a + period) % period);
}

static void put_site(salvo_matrix *matrix, const struct lattice *lattice, const int64_t *index,
                     int64_t site) {
  const int64_t length = lattice->length, width = lattice->width, reach = (int64_t)lattice->reach;
  const int64_t x = site / width, y = site % width;
  for (int64_t i = 0; i < min64(2 * reach + 1, length); i++)
    for (int64_t j = 0; j < min64(2 * reach + 1, width); j++) {
      const int64_t u = (x + i + reach * (length - 1)) % length;
      const int64_t v = (y + j + reach * (width - 1)) % width;
      const double distance =
          hypot((double)steps_between(x, u, length), (double)steps_between(y, v, width));
      if (distance <= lattice->reach)
        put_molecules(matrix, lattice, index[site], index[u * width + v],
                      pow(lattice->decay, fmax(distance, 1)),
                      lattice->is_staggered && (x + y) % 2 ? -1 : 1);
    }
}

salvo_matrix *lattice_matrix(salvo_context *context, struct lattice lattice) {
  const int64_t sites = lattice.length * lattice.width, atoms = atoms_of(&lattice);
  int64_t *index = allocate(sites, sizeof *index);
  int32_t *sizes = allocate(sites * atoms, sizeof *sizes);
  seed_random(11);
  for (int64_t site = 0; site < sites; site++) {
    const int64_t other = lattice.is_shuffled ? random_below(site + 1) : site;
    index[site] = index[other];
    index[other] = site;
  }
  for (int64_t i = 0; i < sites * atoms; i++) sizes[i] = lattice.atoms[i % atoms];
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  OK(salvo_distribution_create(grid, sites * atoms, sites * atoms, sizes, sizes, NULL, NULL,
                               &distribution));
  OK(salvo_matrix_create(distribution, "lattice", SALVO_DOUBLE, lattice.symmetry, &matrix));
  for (int64_t site = context->comm.rank; site < sites; site += context->comm.size)
    put_site(matrix, &lattice, index, site);
  OK(salvo_matrix_assemble(matrix));
  salvo_distribution_destroy(distribution);
  salvo_grid_destroy(grid);
  free(index), free(sizes);
  return matrix;
}

salvo_matrix *copy_on(salvo_distribution *distribution, const salvo_matrix *matrix) {
  salvo_matrix *copy = NULL;
  OK(salvo_matrix_create(distribution, matrix->name, matrix->type, matrix->symmetry, &copy));
  OK(salvo_matrix_copy(matrix, copy));
  return copy;
}

struct effort effort_since(salvo_context *context, salvo_counters start) {
  const salvo_counters now = counters_of(context);
  double sums[] = {now.flop - start.flop, (double)(now.bytes_sent - start.bytes_sent),
                   (double)(now.all_bytes_sent - start.all_bytes_sent)};
  double most = sums[0];
  OK(comm_reduce_reals(&context->comm, REDUCE_SUM, sums, COUNT_OF(sums)));
  OK(comm_reduce_reals(&context->comm, REDUCE_MAX, &most, 1));
  return (struct effort){sums[0], most * context->comm.size / sums[0], sums[1], sums[2]};
}
