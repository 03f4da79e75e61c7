#include "twin.h"

#include <stdlib.h>
#include <string.h>

static enum outcome create_grid(const struct layout *layout, struct group *group,
                                salvo_grid **grid) {
  const int rows = layout->grid_rows, cols = layout->grid_cols;
  int *ranks = malloc(sizeof *ranks * (size_t)rows * (size_t)cols);
  enum outcome outcome = group_agree(group, group_check_memory(group, ranks != NULL));
  if (outcome == OUTCOME_DONE && ranks) {
    for (int place = 0; place < rows * cols; place++)
      ranks[place] = layout->ranks[place / cols + place % cols * rows];
    outcome = group_check(group, salvo_grid_create(group->context, rows, cols, ranks, grid));
  }
  free(ranks);
  return outcome;
}

enum outcome twin_create(struct twin *twin, struct group *group) {
  const struct layout *layout = &twin->layout;
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  const enum outcome outcome = create_grid(layout, group, &grid);
  if (outcome != OUTCOME_DONE) return outcome;
  salvo_status status = salvo_distribution_create(
      grid, layout->block_rows, layout->block_cols, layout->row_sizes, layout->col_sizes,
      layout->row_owners, layout->col_owners, &distribution);
  if (status == SALVO_SUCCESS)
    status = salvo_matrix_create(distribution, "from DBCSR", layout->type, twin_symmetry(twin),
                                 &twin->ours);
  salvo_distribution_destroy(distribution);
  salvo_grid_destroy(grid);
  return group_check(group, status);
}

salvo_block twin_block(const struct twin *twin, int32_t row, int32_t col, salvo_access access) {
  salvo_block block;
  if (salvo_matrix_get_block(twin->ours, row, col, access, &block) != SALVO_SUCCESS ||
      block.op != SALVO_OP_NONE)
    block.values = NULL;
  return block;
}

static int element_parts(salvo_type type) {
  return type == SALVO_COMPLEX_FLOAT || type == SALVO_COMPLEX_DOUBLE ? 2 : 1;
}

static size_t part_bytes(salvo_type type) {
  return type == SALVO_FLOAT || type == SALVO_COMPLEX_FLOAT ? sizeof(float) : sizeof(double);
}

static size_t element_bytes(salvo_type type) {
  return part_bytes(type) * (size_t)element_parts(type);
}

void *twin_their_values(const struct twin *twin, const struct foreign_list *list, int i) {
  if (!list->values) return NULL;
  return list->values + element_bytes(twin->layout.type) * (size_t)list->blocks[i].offset;
}

static void reflect(const struct layout *layout, void *to, const void *from, int64_t rows,
                    int64_t cols) {
  const salvo_symmetry symmetry = layout->symmetry;
  const bool negates = symmetry == SALVO_ANTISYMMETRIC || symmetry == SALVO_ANTIHERMITIAN;
  const bool conjugates = symmetry == SALVO_HERMITIAN || symmetry == SALVO_ANTIHERMITIAN;
  const int64_t parts = element_parts(layout->type);
  for (int64_t part = 0; part < parts; part++) {
    const bool flips = negates != (conjugates && part == 1);
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = 0; j < cols; j++) {
        const int64_t source = (i + j * rows) * parts + part,
                      target = (j + i * cols) * parts + part;
        if (part_bytes(layout->type) == sizeof(float))
          ((float *)to)[target] = (flips ? -1.0F : 1.0F) * ((const float *)from)[source];
        else
          ((double *)to)[target] = (flips ? -1.0 : 1.0) * ((const double *)from)[source];
      }
  }
}

void twin_copy(const struct twin *twin, void *to, const void *from, int32_t rows, int32_t cols,
               bool reflects) {
  if (reflects)
    reflect(&twin->layout, to, from, rows, cols);
  else if (rows > 0 && cols > 0)
    memcpy(to, from, element_bytes(twin->layout.type) * (size_t)rows * (size_t)cols);
}
