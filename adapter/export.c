/* From salvo to DBCSR. With a symmetry, DBCSR stores the upper triangle, and may want a block on
 * the rank that its mirror image would belong to. */
#include "twin.h"

#include <limits.h>
#include <stdlib.h>

static bool is_expanded(const struct twin *twin, const struct group *group) {
  return twin_symmetry(twin) != SALVO_GENERAL && group->ranks > 1;
}

/* Afterwards each rank has, for every block that DBCSR wants of it, the block or its mirror image.
 */
static salvo_status expand(struct twin *twin) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_matrix *general = NULL;
  salvo_status status = salvo_matrix_get_info(twin->ours, &info);
  if (status == SALVO_SUCCESS)
    status = salvo_matrix_create(info.distribution, info.name, info.type, SALVO_GENERAL, &general);
  if (status == SALVO_SUCCESS) status = salvo_matrix_copy(twin->ours, general);
  if (status == SALVO_SUCCESS) status = salvo_matrix_swap(twin->ours, general);
  salvo_matrix_destroy(general);
  return status;
}

/* Lists our blocks as DBCSR is to hold them. */
static void list_wanted(const struct twin *twin, const struct group *group, int64_t held,
                        struct foreign_list *wanted) {
  const bool has_symmetry = twin->layout.symmetry != SALVO_GENERAL;
  wanted->count = 0;
  for (int64_t i = 0; i < held; i++) {
    salvo_block block = {0};
    salvo_matrix_block_at(twin->ours, i, SALVO_READ, &block);
    const bool is_mirrored = has_symmetry && block.row > block.col;
    const int32_t row = (int32_t)(is_mirrored ? block.col : block.row),
                  col = (int32_t)(is_mirrored ? block.row : block.col);
    if (is_expanded(twin, group) && salvo_dbcsr_block_owner(twin->theirs, row, col) != group->rank)
      continue;
    if (is_mirrored && twin_block(twin, row, col, SALVO_READ).values) continue;
    wanted->blocks[wanted->count++] = (struct foreign_block){.row = row, .col = col};
  }
}

/* Returns false if we lack that block of theirs. */
static bool fill_block(const struct twin *twin, const struct foreign_list *list, int i) {
  const struct foreign_block theirs = list->blocks[i];
  const bool has_symmetry = twin->layout.symmetry != SALVO_GENERAL;
  if (theirs.offset < 0 || (has_symmetry && theirs.row > theirs.col)) return false;
  salvo_block block = twin_block(twin, theirs.row, theirs.col, SALVO_READ);
  const bool reflects = !block.values && has_symmetry;
  if (reflects) block = twin_block(twin, theirs.col, theirs.row, SALVO_READ);
  if (block.values)
    twin_copy(twin, twin_their_values(twin, list, i), block.values, block.rows, block.cols,
              reflects);
  return block.values != NULL;
}

/* Fills each of their blocks that we have. Returns whether those are all, and number `count`. */
static bool fill(const struct twin *twin, struct foreign_list *list, int64_t count) {
  salvo_dbcsr_list_blocks(twin->theirs, list);
  int filled = 0;
#pragma omp parallel for schedule(static) reduction(+ : filled) if (list->count >= THREADED_BLOCKS)
  for (int i = 0; i < list->count; i++) filled += fill_block(twin, list, i);
  return filled == list->count && filled == count;
}

/* Nothing in here can fail. The list has room for the blocks that are held. */
static void write_back(const struct twin *twin, const struct group *group, int64_t held,
                       struct foreign_list *list) {
  int64_t count = held;
  if (is_expanded(twin, group)) {
    list_wanted(twin, group, held, list);
    count = list->count;
  }
  /* Iterations soon settle on a pattern, and then DBCSR need not build an index. */
  if (!group_any(group, count != twin->layout.blocks || !fill(twin, list, count))) return;
  list_wanted(twin, group, held, list);
  salvo_dbcsr_set_pattern(twin->theirs, list);
  fill(twin, list, count);
}

static enum outcome prepare(struct twin *twin, struct group *group, salvo_matrix_info *info,
                            struct foreign_list *list) {
  salvo_status status = is_expanded(twin, group) ? expand(twin) : SALVO_SUCCESS;
  if (status == SALVO_SUCCESS) status = salvo_matrix_place(twin->ours, SALVO_MEMORY_HOST);
  if (status == SALVO_SUCCESS) status = salvo_matrix_get_info(twin->ours, info);
  if (status != SALVO_SUCCESS) return group_check(group, status);
  if (info->local_blocks > INT_MAX || info->local_elements > INT_MAX)
    return group_fail(group, "the result is too large for DBCSR's 32-bit offsets");
  list->blocks = malloc(sizeof *list->blocks * ((size_t)info->local_blocks + 1));
  return group_check_memory(group, list->blocks != NULL);
}

enum outcome twin_export(struct twin *twin, struct group *group) {
  salvo_matrix_info info = {.size = sizeof info};
  struct foreign_list list = {0};
  const enum outcome outcome = group_agree(group, prepare(twin, group, &info, &list));
  if (outcome == OUTCOME_DONE && list.blocks) write_back(twin, group, info.local_blocks, &list);
  free(list.blocks);
  return outcome;
}
