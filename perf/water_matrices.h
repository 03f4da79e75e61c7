/* The matrices of a periodic box of water. water/README.md describes their data. */
#ifndef SALVO_PERF_WATER_MATRICES_H
#define SALVO_PERF_WATER_MATRICES_H

#include <salvo.h>

#include <stdbool.h>

enum { CELL_MOLECULES = 32, OCCUPIED_PER_MOLECULE = 4, SZV_EDGE = 6, DZVP_EDGE = 23 };

/* cells x cells x cells copies of the first molecules of the cell, with `edge` functions each. */
struct box {
  int cells, molecules, edge;
};

/* A matrix that all cells repeat: the blocks of the first cell's rows, NULL where there is none. */
struct periodic {
  struct box box;
  double **blocks;
};

/* These end the program if they fail. */
void *allocate(int64_t count, size_t size);
void water_read(const char *path, struct box box, struct periodic *s, struct periodic *h);

/* X = S^(1/2) P S^(1/2), exact but for the blocks below `threshold`, which it leaves out. */
struct periodic water_projector(salvo_grid *grid, const struct periodic *s,
                                const struct periodic *h, double threshold);

void periodic_free(struct periodic *matrix);

int64_t box_molecules(struct box box);

/* An empty square matrix whose block sizes repeat the first `period` of `sizes`. */
salvo_matrix *square_matrix(salvo_grid *grid, int64_t blocks, const int32_t *sizes, int period,
                            salvo_type type, salvo_symmetry symmetry);

/* The whole matrix, with one block for each molecule. */
salvo_matrix *periodic_expand(salvo_grid *grid, const struct periodic *matrix,
                              salvo_symmetry symmetry);

/* Returns a new vector A x, computed without salvo. */
double *periodic_times(const struct periodic *a, const double *x);

#endif
