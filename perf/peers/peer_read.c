/* Reads a real double matrix with DBCSR's own reader, on one rank, and prints each stored element. */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void c_dbcsr_init_lib_internal(MPI_Fint *, int *);
void c_dbcsr_distribution_new_aux(void **, MPI_Fint *, int *, int, int *, int);
void c_dbcsr_binary_read(const char *, void *, void **);
char c_dbcsr_get_matrix_type(void *);
void c_dbcsr_get_block_p_d(void *, int, int, double **, bool *, bool *, int *, int *);

int main(int argc, char **argv) {
  enum { BLOCK_COUNTS_AT = 99 };
  int32_t blocks[2];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file || fseek(file, BLOCK_COUNTS_AT, SEEK_SET) || fread(blocks, sizeof blocks, 1, file) != 1) return 2;
  int silent = 0, provided = 0;
  MPI_Comm grid;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){1, 1}, (int[]){1, 1}, 0, &grid);
  MPI_Fint comm = MPI_Comm_c2f(grid);
  void *distribution = NULL, *matrix = NULL;
  c_dbcsr_init_lib_internal(&comm, &silent);
  c_dbcsr_distribution_new_aux(&distribution, &comm, calloc(blocks[0], sizeof(int)), blocks[0],
                               calloc(blocks[1], sizeof(int)), blocks[1]);
  c_dbcsr_binary_read(argv[1], distribution, &matrix);

  const char symmetry = c_dbcsr_get_matrix_type(matrix);
  printf("symmetry %c\n", symmetry);
  for (int row = 0; row < blocks[0]; row++)
    for (int col = symmetry == 'N' ? 0 : row; col < blocks[1]; col++) {
      double *values = NULL;
      bool transposed = false, found = false;
      int rows = 0, cols = 0;
      c_dbcsr_get_block_p_d(matrix, row, col, &values, &transposed, &found, &rows, &cols);
      for (int i = 0; found && i < rows * cols; i++)
        printf("%d %d %d %d %.17g\n", row, col, transposed, i, values[i]);
    }
  return MPI_Finalize();
}
