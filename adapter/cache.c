#include "cache.h"

#include <string.h>

static bool are_equal(const int32_t *ours, const int32_t *theirs, int count) {
  return count == 0 || memcmp(ours, theirs, sizeof *ours * (size_t)count) == 0;
}

/* The grids are equal if this holds on every rank. */
static bool has_place(const salvo_grid *grid, const struct layout *layout, int rank) {
  salvo_grid_info info = {.size = sizeof info};
  return salvo_grid_get_info(grid, &info) == SALVO_SUCCESS && info.rows == layout->grid_rows &&
         info.cols == layout->grid_cols &&
         layout->ranks[info.my_row + info.my_col * info.rows] == rank;
}

static bool fits(const salvo_matrix *cached, const struct operand *operand, int rank) {
  const struct layout *layout = &operand->layout;
  salvo_matrix_info matrix = {.size = sizeof matrix};
  salvo_distribution_info ours = {.size = sizeof ours};
  if (!cached || salvo_matrix_get_info(cached, &matrix) != SALVO_SUCCESS ||
      salvo_distribution_get_info(matrix.distribution, &ours) != SALVO_SUCCESS)
    return false;
  return matrix.type == layout->type && matrix.symmetry == operand_symmetry(operand) &&
         matrix.local_blocks == layout->blocks && ours.block_rows == layout->block_rows &&
         ours.block_cols == layout->block_cols &&
         are_equal(ours.row_sizes, layout->row_sizes, layout->block_rows) &&
         are_equal(ours.col_sizes, layout->col_sizes, layout->block_cols) &&
         are_equal(ours.row_owners, layout->row_owners, layout->block_rows) &&
         are_equal(ours.col_owners, layout->col_owners, layout->block_cols) &&
         has_place(ours.grid, layout, rank);
}

salvo_matrix *cache_take(struct group *group, const struct operand *operand) {
  unsigned fitting = 0;
  for (unsigned i = 0; i < CACHED_MATRICES; i++)
    fitting |= (unsigned)fits(group->cache[i], operand, group->rank) << i;
  fitting = group_common_bits(group, fitting);
  for (unsigned i = 0; i < CACHED_MATRICES; i++) {
    if (!(fitting >> i & 1)) continue;
    salvo_matrix *cached = group->cache[i];
    group->cache[i] = NULL;
    return cached;
  }
  return NULL;
}
