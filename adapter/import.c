/* From DBCSR to salvo. */
#include "copier.h"
#include "operand.h"

#include <stdlib.h>

/* A replicated matrix has blocks on ranks that do not own them. What DBCSR makes of blocks below
 * the diagonal of a symmetric matrix is not documented. */
static bool is_in_place(const struct operand *operand, const struct group *group,
                        struct foreign_block block) {
  if (block.offset < 0) return false;
  if (operand->layout.symmetry != SALVO_GENERAL && block.row > block.col) return false;
  return group->ranks == 1 ||
         salvo_dbcsr_block_owner(operand->theirs, block.row, block.col) == group->rank;
}

static enum outcome list_blocks(const struct operand *operand, struct group *group,
                                struct foreign_list *list) {
  list->blocks = malloc(sizeof *list->blocks * ((size_t)operand->layout.blocks + 1));
  if (!list->blocks) return group_check_memory(group, false);
  salvo_dbcsr_list_blocks(operand->theirs, list);
  for (int i = 0; i < list->count; i++)
    if (!is_in_place(operand, group, list->blocks[i])) return OUTCOME_STORAGE;
  return OUTCOME_DONE;
}

static struct foreign_block our_position(const struct operand *operand,
                                         struct foreign_block block) {
  if (!operand->is_checkered || (block.row ^ block.col) % 2 == 0) return block;
  return (struct foreign_block){.row = block.col, .col = block.row};
}

/* Returns false if salvo's matrix lacks DBCSR's block i. */
static bool overwrite_block(const struct operand *operand, const struct foreign_list *list, int i,
                            struct copier *copier) {
  const struct foreign_block at = our_position(operand, list->blocks[i]);
  const salvo_block block = operand_block(operand, at.row, at.col, SALVO_READ_WRITE);
  const bool reflects = at.row != list->blocks[i].row;
  if (block.values)
    copier_add(copier, block.values, operand_their_values(operand, list, i),
               reflects ? block.cols : block.rows, reflects ? block.rows : block.cols, reflects);
  return block.values != NULL;
}

/* Returns false unless `ours` has exactly those blocks. */
static bool overwrite_blocks(const struct operand *operand, const struct foreign_list *list) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_matrix_get_info(operand->ours, &info);
  bool fits = info.local_blocks == list->count;
  if (!fits) return false;
#pragma omp parallel reduction(&& : fits) if (list->count >= THREADED_BLOCKS)
  {
    struct copier copier = {.layout = &operand->layout};
#pragma omp for schedule(static) nowait
    for (int i = 0; i < list->count; i++) fits = fits && overwrite_block(operand, list, i, &copier);
    copier_flush(&copier);
  }
  return fits;
}

static enum outcome add_blocks(const struct operand *operand, struct group *group,
                               const struct foreign_list *list, bool with_values) {
  bool failed = false;
#pragma omp parallel for schedule(static) reduction(|| : failed) if (list->count >= THREADED_BLOCKS)
  for (int i = 0; i < list->count; i++) {
    if (failed) continue;
    const struct foreign_block at = our_position(operand, list->blocks[i]);
    const salvo_status status = with_values
                                    ? salvo_matrix_put_block(operand->ours, at.row, at.col,
                                                             operand_their_values(operand, list, i))
                                    : salvo_matrix_reserve_block(operand->ours, at.row, at.col);
    failed = status != SALVO_SUCCESS;
    if (!failed) continue;
#pragma omp critical(salvo_dbcsr_failure)
    group_check(group, status);
  }
  const enum outcome outcome = group_agree(group, failed ? OUTCOME_FAILURE : OUTCOME_DONE);
  return outcome == OUTCOME_DONE ? group_check(group, salvo_matrix_assemble(operand->ours))
                                 : outcome;
}

enum outcome operand_import(const struct operand *operand, struct group *group) {
  struct foreign_list list = {0};
  enum outcome outcome = group_agree(group, list_blocks(operand, group, &list));
  if (outcome == OUTCOME_DONE && group_any(group, !overwrite_blocks(operand, &list))) {
    salvo_matrix_clear(operand->ours);
    outcome = add_blocks(operand, group, &list, !operand->is_checkered);
    if (outcome == OUTCOME_DONE && operand->is_checkered &&
        group_any(group, !overwrite_blocks(operand, &list)))
      outcome = OUTCOME_STORAGE;
  }
  free(list.blocks);
  return outcome;
}

enum outcome operand_import_pattern(const struct operand *operand, struct group *group) {
  struct foreign_list list = {0};
  enum outcome outcome = group_agree(group, list_blocks(operand, group, &list));
  if (outcome == OUTCOME_DONE) outcome = add_blocks(operand, group, &list, false);
  free(list.blocks);
  return outcome;
}
