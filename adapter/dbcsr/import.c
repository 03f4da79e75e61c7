/* From DBCSR to salvo. */
#include "operand.h"

#include <stdlib.h>

void reflect_block(const struct layout *layout, salvo_listed_block block, void *to) {
  const salvo_symmetry symmetry = layout->symmetry;
  const bool negates = symmetry == SALVO_ANTISYMMETRIC || symmetry == SALVO_ANTIHERMITIAN;
  const bool conjugates = symmetry == SALVO_HERMITIAN || symmetry == SALVO_ANTIHERMITIAN;
  const int64_t rows = layout->row_sizes[block.row], cols = layout->col_sizes[block.col];
  const int64_t parts = element_parts(layout->type);
  for (int64_t part = 0; part < parts; part++) {
    const bool flips = negates != (conjugates && part == 1);
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = 0; j < cols; j++) {
        const int64_t source = (i + j * rows) * parts + part,
                      target = (j + i * cols) * parts + part;
        if (part_bytes(layout->type) == sizeof(float))
          ((float *)to)[target] = (flips ? -1.0F : 1.0F) * ((const float *)block.values)[source];
        else
          ((double *)to)[target] = (flips ? -1.0 : 1.0) * ((const double *)block.values)[source];
      }
  }
}

/* A replicated matrix has blocks on ranks that do not own them. What DBCSR makes of blocks below
 * the diagonal of a symmetric matrix is not documented. */
enum outcome operand_list(const struct operand *operand, const struct group *group,
                          struct block_list *list) {
  const struct layout *layout = &operand->layout;
  list->count = 0;
  if (list_reserve(list, layout->blocks) != OUTCOME_DONE) return OUTCOME_FAILURE;
  const int count =
      salvo_dbcsr_list_blocks(operand->theirs, element_bytes(layout->type), list->blocks);
  bool is_in_place = count >= 0;
  for (int i = 0; layout->symmetry != SALVO_GENERAL && i < count; i++)
    is_in_place &= list->blocks[i].row <= list->blocks[i].col;
  for (int i = 0; group->ranks > 1 && i < count; i++)
    is_in_place &= their_owner(layout, list->blocks[i]) == group->rank;
  if (!is_in_place) return OUTCOME_STORAGE;
  list->count = count;
  return OUTCOME_DONE;
}

/* Moves the listed blocks to their checkered positions. The values of those that are reflected go
 * to `images`, which the caller frees. */
static enum outcome checker(const struct layout *layout, struct block_list *list, char **images) {
  salvo_listed_block *blocks = list->blocks;
  size_t bytes = 0;
  for (int64_t i = 0; i < list->count; i++)
    if (blocks[i].values && checkered(layout, blocks[i]).row != blocks[i].row)
      bytes += block_bytes(layout, blocks[i]);
  char *image = *images = malloc(bytes + 1);
  for (int64_t i = 0; image && i < list->count; i++) {
    salvo_listed_block moved = checkered(layout, blocks[i]);
    if (moved.values && moved.row != blocks[i].row) {
      reflect_block(layout, blocks[i], moved.values = image);
      image += block_bytes(layout, moved);
    }
    blocks[i] = moved;
  }
  return outcome_of_allocation(*images);
}

static enum outcome list_for_salvo(const struct operand *operand, struct group *group,
                                   enum import what, char **images) {
  struct block_list *list = &group->lists[THEIR_BLOCKS];
  const enum outcome outcome = operand_list(operand, group, list);
  for (int64_t i = 0; what == IMPORT_PATTERN && i < list->count; i++) list->blocks[i].values = NULL;
  return outcome == OUTCOME_DONE && operand->is_checkered ? checker(&operand->layout, list, images)
                                                          : outcome;
}

void operand_import(struct call *call, struct operand *operand, const char *name,
                    enum import what) {
  operand->ours = call_matrix(call, name, &operand->layout,
                              operand->is_checkered ? SALVO_GENERAL : operand->layout.symmetry);
  if (what == IMPORT_NOTHING) return;
  char *images = NULL;
  CALL_AGREE(call, list_for_salvo(operand, call->group, what, &images));
  call_take(call, operand->ours, &call->group->lists[THEIR_BLOCKS], what == IMPORT_TO_READ);
  free(images);
}
