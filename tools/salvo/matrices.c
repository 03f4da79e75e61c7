#include "matrices.h"

#include "world.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

struct facts inspect(const salvo_matrix *matrix) {
  struct facts facts = {{.size = sizeof facts.info}, {.size = sizeof facts.layout}};
  salvo_matrix_get_info(matrix, &facts.info);
  salvo_distribution_get_info(facts.info.distribution, &facts.layout);
  return facts;
}

bool is_complex(const salvo_matrix *matrix) {
  return inspect(matrix).info.type >= SALVO_COMPLEX_FLOAT;
}

const char *symmetry_word(salvo_symmetry symmetry) {
  static const char *const words[] = {"general", "symmetric", "antisymmetric", "Hermitian",
                                      "anti-Hermitian"};
  return words[symmetry];
}

/* The file may have been a pipe, so it is not read again. */
static enum outcome convert(salvo_matrix **matrix, salvo_distribution *distribution,
                            salvo_type type) {
  const salvo_matrix_info old = inspect(*matrix).info;
  if (old.type == type && old.distribution == distribution) return SUCCEEDED;
  const bool gains_conjugation = !is_complex(*matrix) && old.symmetry == SALVO_SYMMETRIC;
  salvo_matrix *copy = NULL;
  CALL(salvo_matrix_create(distribution, old.name, type,
                           gains_conjugation ? SALVO_HERMITIAN : old.symmetry, &copy));
  CALL(salvo_matrix_reblock(*matrix, copy));
  salvo_matrix_destroy(*matrix);
  *matrix = copy;
  return SUCCEEDED;
}

static bool same_sizes(const int32_t *x, int64_t x_count, const int32_t *y, int64_t y_count) {
  return x_count == y_count && (x_count == 0 || memcmp(x, y, (size_t)x_count * sizeof *x) == 0);
}

/* When only one of the files has block sizes, the other has come in the default ones. */
static enum outcome match_blocks(salvo_matrix *first, salvo_matrix **second, salvo_type type) {
  const salvo_distribution_info a = inspect(first).layout, b = inspect(*second).layout;
  salvo_distribution *distribution = inspect(*second).info.distribution;
  const bool is_square = b.rows == b.cols;
  if (!same_sizes(a.col_sizes, a.block_cols, b.row_sizes, b.block_rows))
    CALL(salvo_distribution_create(a.grid, a.block_cols, is_square ? a.block_cols : b.block_cols,
                                   a.col_sizes, is_square ? a.col_sizes : b.col_sizes, NULL, NULL,
                                   &distribution));
  return convert(second, distribution, type);
}

static bool ends_with(const char *path, const char *ending) {
  return strlen(path) >= strlen(ending) &&
         strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

enum outcome read_pair(salvo_context *context, const struct arguments *arguments,
                       bool are_hermitian, salvo_matrix **first, salvo_matrix **second) {
  salvo_grid *grid = NULL;
  salvo_read_options options = {.size = sizeof options,
                                .block_sizes_path = arguments->blocks,
                                .expand = !are_hermitian,
                                .csr_symmetry = arguments->symmetry};
  if (are_hermitian && arguments->symmetry == SALVO_CSR_GUESS)
    options.csr_symmetry = SALVO_CSR_MIRROR_TRIANGLE;
  CALL(salvo_grid_create(context, 0, 0, NULL, &grid));
  CALL(salvo_matrix_read(grid, arguments->files[0], &options, first));
  const struct facts a = inspect(*first);
  if (!arguments->files[1])
    return convert(first, a.info.distribution,
                   is_complex(*first) ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE);
  options.block_sizes_path = NULL;
  options.distribution = arguments->blocks ? a.info.distribution : NULL;
  CALL(salvo_matrix_read(grid, arguments->files[1], &options, second));
  const struct facts b = inspect(*second);
  if (a.layout.cols != b.layout.rows)
    return COMPLAIN(BAD_INPUT, "%s has %" PRId64 " columns, but %s has %" PRId64 " rows%s",
                    arguments->files[0], a.layout.cols, arguments->files[1], b.layout.rows,
                    ends_with(arguments->files[a.layout.cols > b.layout.rows], ".csr")
                        ? "; if the last rows of the smaller are empty, give --blocks"
                        : "");
  const salvo_type type =
      is_complex(*first) || is_complex(*second) ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE;
  STEP(convert(first, a.info.distribution, type));
  return match_blocks(*first, second, type);
}

static bool has_blocks(const salvo_matrix *matrix, const int32_t *sizes, int64_t count) {
  const salvo_distribution_info layout = inspect(matrix).layout;
  return same_sizes(layout.row_sizes, layout.block_rows, sizes, count) &&
         same_sizes(layout.col_sizes, layout.block_cols, sizes, count);
}

static enum outcome move(salvo_matrix **matrix, salvo_distribution *distribution) {
  const salvo_matrix_info old = inspect(*matrix).info;
  salvo_matrix *copy = NULL;
  CALL(salvo_matrix_create(distribution, old.name, old.type, old.symmetry, &copy));
  CALL(salvo_matrix_copy(*matrix, copy));
  salvo_matrix_destroy(*matrix);
  *matrix = copy;
  return SUCCEEDED;
}

enum outcome localise(salvo_matrix **pattern, salvo_matrix **other, double eps, double products) {
  const salvo_distribution_info layout = inspect(*pattern).layout;
  salvo_grid_info grid = {.size = sizeof grid};
  salvo_grid_get_info(layout.grid, &grid);
  if (grid.rows * grid.cols == 1 || !has_blocks(*pattern, layout.row_sizes, layout.block_rows) ||
      (*other && !has_blocks(*other, layout.row_sizes, layout.block_rows)))
    return SUCCEEDED;
  salvo_distribution *derived = NULL;
  salvo_forecast forecast = {.size = sizeof forecast};
  CALL(salvo_distribution_derive(*pattern, eps, &derived, &forecast));
  if (products > forecast.break_even * (*other ? 2 : 1)) {
    STEP(move(pattern, derived));
    if (*other) STEP(move(other, derived));
    salvo_grid_get_info(inspect(*pattern).layout.grid, &grid);
    say("domains       on %d x %d ranks, for about %.3g MB a product instead of %.3g", grid.rows,
        grid.cols, 1e-6 * forecast.derived_bytes, 1e-6 * forecast.present_bytes);
  }
  salvo_distribution_destroy(derived);
  return SUCCEEDED;
}

enum outcome read_one(salvo_context *context, const struct arguments *arguments,
                      salvo_matrix **matrix) {
  salvo_grid *grid = NULL;
  const salvo_read_options options = {.size = sizeof options,
                                      .block_sizes_path = arguments->blocks,
                                      .csr_symmetry = arguments->symmetry};
  CALL(salvo_grid_create(context, 0, 0, NULL, &grid));
  return outcome_of(salvo_matrix_read(grid, arguments->files[0], &options, matrix));
}

enum outcome write_matrix(const salvo_matrix *matrix, const char *path,
                          const struct arguments *arguments) {
  const salvo_format by_ending = ends_with(path, ".dbcsr") || ends_with(path, ".dm")
                                     ? SALVO_FORMAT_DBCSR
                                 : ends_with(path, ".binary.csr") ? SALVO_FORMAT_CSR_BINARY
                                 : ends_with(path, ".csr")        ? SALVO_FORMAT_CSR_TEXT
                                                                  : SALVO_FORMAT_MATRIX_MARKET;
  const salvo_write_options options = {
      .size = sizeof options,
      .format = arguments->format < 0 ? by_ending : (salvo_format)arguments->format};
  return outcome_of(salvo_matrix_write(matrix, path, &options));
}

void say_matrix(const char *letter, salvo_matrix *matrix) {
  const struct facts facts = inspect(matrix);
  const salvo_distribution_info *layout = &facts.layout;
  double blocks = (double)facts.info.local_blocks, occupancy = 0;
  world_sum(&blocks, 1);
  salvo_matrix_occupancy(matrix, &occupancy);
  say("%-13s %" PRId64 " x %" PRId64 " in %" PRId64 " x %" PRId64
      " blocks, %s, %.0f stored (%.3g %% full)",
      letter, layout->rows, layout->cols, layout->block_rows, layout->block_cols,
      symmetry_word(facts.info.symmetry), blocks, 100 * occupancy);
}
