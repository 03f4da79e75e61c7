#include "water_matrices.h"

#include "program.h"

#include <complex.h>
#include <errno.h>
#include <math.h>

enum { UNIT_EXPONENT = -29, MOST_PAIRS = 1 << 16, MOST_SHIFT = 31 };

/* Where the SZV functions lie among a molecule's DZVP functions. */
static const int szv_functions[SZV_EDGE] = {0, 2, 3, 4, 13, 18};

void *allocate(int64_t count, size_t size) {
  void *memory = calloc((size_t)(count > 0 ? count : 1), size);
  if (memory) return memory;
  fputs("salvo-water: out of memory\n", stderr);
  exit(3);
}

/* ---- Cells and blocks ---- */

static int cell_count(struct box box) {
  return box.cells * box.cells * box.cells;
}

int64_t box_molecules(struct box box) {
  return (int64_t)cell_count(box) * box.molecules;
}

static int cell_at(struct box box, int x, int y, int z) {
  const int n = box.cells;
  return (((x % n + n) % n) * n + (y % n + n) % n) * n + (z % n + n) % n;
}

/* The cell at a + sign b. */
static int cell_sum(struct box box, int a, int sign, int b) {
  const int n = box.cells;
  return cell_at(box, a / n / n + sign * (b / n / n), a / n + sign * (b / n), a + sign * b);
}

static int64_t slot_count(struct box box) {
  return box_molecules(box) * box.molecules;
}

/* The block between molecule i of the first cell and molecule j of another. */
static double **slot_of(const struct periodic *matrix, int i, int cell, int j) {
  return &matrix->blocks[((int64_t)i * cell_count(matrix->box) + cell) * matrix->box.molecules + j];
}

/* The same block, made of zeros if it is new. */
static double *block_of(const struct periodic *matrix, int i, int cell, int j) {
  double **slot = slot_of(matrix, i, cell, j);
  if (!*slot) *slot = allocate((int64_t)matrix->box.edge * matrix->box.edge, sizeof(double));
  return *slot;
}

/* Any block of the whole matrix, or NULL. */
static const double *find_block(const struct periodic *matrix, int64_t row, int64_t col) {
  const int molecules = matrix->box.molecules;
  const int cell = cell_sum(matrix->box, (int)(col / molecules), -1, (int)(row / molecules));
  return *slot_of(matrix, (int)(row % molecules), cell, (int)(col % molecules));
}

static struct periodic periodic_new(struct box box) {
  return (struct periodic){box, allocate(slot_count(box), sizeof(double *))};
}

void periodic_free(struct periodic *matrix) {
  for (int64_t i = 0; i < slot_count(matrix->box); i++) free(matrix->blocks[i]);
  free(matrix->blocks);
  matrix->blocks = NULL;
}

/* Keeps the blocks whose norms exceed the threshold. */
static void drop_small_blocks(const struct periodic *matrix, double threshold) {
  for (int64_t i = 0; i < slot_count(matrix->box); i++) {
    double squares = 0;
    for (int e = 0; matrix->blocks[i] && e < matrix->box.edge * matrix->box.edge; e++)
      squares += matrix->blocks[i][e] * matrix->blocks[i][e];
    if (sqrt(squares) > threshold) continue;
    free(matrix->blocks[i]);
    matrix->blocks[i] = NULL;
  }
}

/* ---- The data file ---- */

struct reader {
  const char *path;
  FILE *file;
};

struct pair {
  int i, j, x, y, z;
};

static _Noreturn void refuse(const struct reader *reader, const char *cause) {
  fprintf(stderr, "salvo-water: %s: %s; see perf/water/README.md\n", reader->path, cause);
  exit(2);
}

static int read_number(const struct reader *reader, int least, int most) {
  int64_t zigzag = 0;
  for (int bits = 0, byte = 128; byte >= 128; bits += 7) {
    byte = getc_unlocked(reader->file);
    if (byte == EOF) refuse(reader, "it ends early");
    if (bits > 28) refuse(reader, "it is not the water cell");
    zigzag |= (int64_t)(byte & 127) << bits;
  }
  const int64_t number = zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
  if (number < least || number > most) refuse(reader, "it is not the water cell");
  return (int)number;
}

/* A DZVP function's place in a basis of that size, or -1. */
static int place_of(int function, int edge) {
  if (edge == DZVP_EDGE) return function;
  for (int i = 0; i < SZV_EDGE; i++)
    if (szv_functions[i] == function) return i;
  return -1;
}

/* In a small box, several images of a molecule fall on one block. */
static void add_element(const struct periodic *matrix, struct pair pair, int row, int col,
                        double value) {
  const struct box box = matrix->box;
  if (pair.i >= box.molecules || pair.j >= box.molecules) return;
  block_of(matrix, pair.i, cell_at(box, pair.x, pair.y, pair.z), pair.j)[col * box.edge + row] +=
      value;
  if (pair.i == pair.j && pair.x == 0 && pair.y == 0 && pair.z == 0) return;
  block_of(matrix, pair.j, cell_at(box, -pair.x, -pair.y, -pair.z), pair.i)[row * box.edge + col] +=
      value;
}

static struct periodic read_matrix(const struct reader *reader, struct box box,
                                   const struct pair *pairs, int count) {
  const struct periodic matrix = periodic_new(box);
  int *shifts = allocate(count, sizeof *shifts);
  for (int b = 0; b < count; b++) shifts[b] = read_number(reader, 0, MOST_SHIFT);
  for (int element = 0; element < DZVP_EDGE * DZVP_EDGE; element++) {
    const int i = element % DZVP_EDGE, j = element / DZVP_EDGE;
    const int row = place_of(i, box.edge), col = place_of(j, box.edge);
    const bool is_exact = place_of(i, SZV_EDGE) >= 0 && place_of(j, SZV_EDGE) >= 0;
    for (int b = 0; b < count; b++) {
      const int number = read_number(reader, INT32_MIN, INT32_MAX);
      if (number == 0 || row < 0 || col < 0) continue;
      add_element(&matrix, pairs[b], row, col,
                  ldexp(number, UNIT_EXPONENT + (is_exact ? 0 : shifts[b])));
    }
  }
  free(shifts);
  drop_small_blocks(&matrix, 0);
  return matrix;
}

void water_read(const char *path, struct box box, struct periodic *s, struct periodic *h) {
  const struct reader reader = {path, fopen(path, "rb")};
  if (!reader.file) refuse(&reader, strerror(errno));
  const int count = read_number(&reader, 1, MOST_PAIRS);
  struct pair *pairs = allocate(count, sizeof *pairs);
  for (int b = 0; b < count; b++) {
    pairs[b].i = read_number(&reader, 0, CELL_MOLECULES - 1);
    pairs[b].j = read_number(&reader, 0, CELL_MOLECULES - 1);
    pairs[b].x = read_number(&reader, INT8_MIN, INT8_MAX);
    pairs[b].y = read_number(&reader, INT8_MIN, INT8_MAX);
    pairs[b].z = read_number(&reader, INT8_MIN, INT8_MAX);
  }
  *s = read_matrix(&reader, box, pairs, count);
  *h = read_matrix(&reader, box, pairs, count);
  if (getc(reader.file) != EOF) refuse(&reader, "it is not the water cell");
  free(pairs);
  fclose(reader.file);
}

/* ---- Whole matrices ---- */

salvo_matrix *square_matrix(salvo_grid *grid, int64_t blocks, const int32_t *sizes, int period,
                            salvo_type type, salvo_symmetry symmetry) {
  int32_t *all = allocate(blocks, sizeof *all);
  for (int64_t i = 0; i < blocks; i++) all[i] = sizes[i % period];
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  require(salvo_distribution_create(grid, blocks, blocks, all, all, NULL, NULL, &distribution));
  require(salvo_matrix_create(distribution, NULL, type, symmetry, &matrix));
  salvo_distribution_destroy(distribution);
  free(all);
  return matrix;
}

salvo_matrix *periodic_expand(salvo_grid *grid, const struct periodic *matrix,
                              salvo_symmetry symmetry) {
  const int64_t side = box_molecules(matrix->box);
  const int32_t edge = matrix->box.edge;
  salvo_matrix *whole = square_matrix(grid, side, &edge, 1, SALVO_DOUBLE, symmetry);
  for (int64_t row = 0; row < side; row++)
    for (int64_t col = symmetry == SALVO_GENERAL ? 0 : row; col < side; col++) {
      const double *block = find_block(matrix, row, col);
      if (block) require(salvo_matrix_put_block(whole, row, col, block));
    }
  require(salvo_matrix_assemble(whole));
  return whole;
}

double *periodic_times(const struct periodic *a, const double *x) {
  const int64_t side = box_molecules(a->box), edge = a->box.edge;
  double *y = allocate(side * edge, sizeof *y);
  for (int64_t row = 0; row < side; row++)
    for (int64_t col = 0; col < side; col++) {
      const double *block = find_block(a, row, col);
      for (int64_t j = 0; block && j < edge; j++)
        for (int64_t i = 0; i < edge; i++)
          y[row * edge + i] += block[j * edge + i] * x[col * edge + j];
    }
  return y;
}

/* ---- The projector ----
 *
 * A Fourier transform over the cells leaves one small dense problem for each k-point. They are the
 * diagonal blocks of one matrix, which salvo solves without a filter. The k-points are numbered as
 * the cells are, and -k is left out, since its block is the conjugate of k's. */

/* How many k-points this one stands for. */
static int weight_of(struct box box, int k) {
  const int opposite = cell_sum(box, 0, -1, k);
  return k < opposite ? 2 : k == opposite;
}

static int k_point_count(struct box box) {
  int count = 0;
  for (int k = 0; k < cell_count(box); k++) count += weight_of(box, k) > 0;
  return count;
}

static double complex phase_of(struct box box, int k, int cell) {
  const int n = box.cells;
  const int steps =
      (k / n / n) * (cell / n / n) + (k / n % n) * (cell / n % n) + k % n * (cell % n);
  return cexp(2 * acos(-1) * (steps % n) / n * (double complex)I);
}

/* Adds a cell's blocks, times the phase, to a k-point's block. */
static void add_cell(const struct periodic *matrix, int cell, double complex phase,
                     double complex *to) {
  const int molecules = matrix->box.molecules, edge = matrix->box.edge, side = molecules * edge;
  for (int j = 0; j < molecules; j++)
    for (int i = 0; i < molecules; i++) {
      const double *block = *slot_of(matrix, i, cell, j);
      for (int col = 0; block && col < edge; col++)
        for (int row = 0; row < edge; row++)
          to[(j * edge + col) * side + i * edge + row] += phase * block[col * edge + row];
    }
}

/* Adds the real part of a k-point's block, times the factor, to a cell's blocks. */
static void add_k_point(const double complex *from, double complex factor,
                        const struct periodic *matrix, int cell) {
  const int molecules = matrix->box.molecules, edge = matrix->box.edge, side = molecules * edge;
  for (int j = 0; j < molecules; j++)
    for (int i = 0; i < molecules; i++) {
      double *block = block_of(matrix, i, cell, j);
      for (int col = 0; col < edge; col++)
        for (int row = 0; row < edge; row++)
          block[col * edge + row] += creal(factor * from[(j * edge + col) * side + i * edge + row]);
    }
}

static salvo_matrix *to_k_points(salvo_grid *grid, const struct periodic *matrix) {
  const struct box box = matrix->box;
  const int32_t side = box.molecules * box.edge;
  salvo_matrix *result =
      square_matrix(grid, k_point_count(box), &side, 1, SALVO_COMPLEX_DOUBLE, SALVO_GENERAL);
  for (int k = 0, place = 0; k < cell_count(box); k++) {
    if (weight_of(box, k) == 0) continue;
    double complex *block = allocate((int64_t)side * side, sizeof *block);
    for (int cell = 0; cell < cell_count(box); cell++)
      add_cell(matrix, cell, phase_of(box, k, cell), block);
    require(salvo_matrix_put_block(result, place, place, block));
    free(block);
    place++;
  }
  require(salvo_matrix_assemble(result));
  return result;
}

static struct periodic from_k_points(salvo_matrix *matrix, struct box box) {
  const struct periodic result = periodic_new(box);
  for (int k = 0, place = 0; k < cell_count(box); k++) {
    if (weight_of(box, k) == 0) continue;
    salvo_block block;
    require(salvo_matrix_get_block(matrix, place, place, SALVO_READ, &block));
    for (int cell = 0; block.values && cell < cell_count(box); cell++)
      add_k_point(block.values, conj(phase_of(box, k, cell)) * weight_of(box, k) / cell_count(box),
                  &result, cell);
    place++;
  }
  return result;
}

struct periodic water_projector(salvo_grid *grid, const struct periodic *s,
                                const struct periodic *h, double threshold) {
  enum { S, H, ROOT, INVERSE_ROOT, X, MATRICES };
  salvo_matrix *m[MATRICES] = {[S] = to_k_points(grid, s), [H] = to_k_points(grid, h)};
  for (int i = ROOT; i < MATRICES; i++) require(salvo_matrix_create_like(m[S], NULL, &m[i]));
  const int64_t occupied =
      (int64_t)OCCUPIED_PER_MOLECULE * s->box.molecules * k_point_count(s->box);
  require(salvo_sqrt(m[S], m[ROOT], m[INVERSE_ROOT], NULL, NULL));
  require(salvo_density_matrix(m[H], m[S], m[INVERSE_ROOT], occupied, m[X], NULL, NULL));
  require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), m[ROOT], m[X], salvo_real(0),
                         m[X], NULL, NULL));
  require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), m[X], m[ROOT], salvo_real(0),
                         m[X], NULL, NULL));
  const struct periodic x = from_k_points(m[X], s->box);
  drop_small_blocks(&x, threshold);
  for (int i = 0; i < MATRICES; i++) salvo_matrix_destroy(m[i]);
  return x;
}
