/* From salvo to DBCSR. With a symmetry, DBCSR stores the upper triangle, and may want a block on
 * the rank that its mirror image would belong to. */
#include "leftover.h"

#include <limits.h>
#include <stdlib.h>

static salvo_listed_block renamed(salvo_listed_block block) {
  return (salvo_listed_block){block.col, block.row, block.values};
}

/* Moves the blocks that DBCSR wants on another rank to `strays`. Each is to travel under its mirror
 * image's position, with its values as they are. */
static enum outcome sort_out(const struct operand *operand, const struct group *group,
                             struct block_list *ours, struct block_list *strays) {
  strays->count = 0;
  if (list_reserve(strays, ours->count) != OUTCOME_DONE) return OUTCOME_FAILURE;
  int64_t kept = 0;
  for (int64_t i = 0; i < ours->count; i++)
    if (their_owner(&operand->layout, ours->blocks[i]) == group->rank)
      ours->blocks[kept++] = ours->blocks[i];
    else
      strays->blocks[strays->count++] = renamed(ours->blocks[i]);
  ours->count = kept;
  return OUTCOME_DONE;
}

static void exchange_strays(struct call *call, const struct operand *operand) {
  struct block_list *ours = &call->group->lists[OUR_BLOCKS],
                    *strays = &call->group->lists[THEIR_BLOCKS];
  salvo_matrix *arrived = call_matrix(call, "to DBCSR", &operand->layout, SALVO_GENERAL);
  CALL_AGREE(call, sort_out(operand, call->group, ours, strays));
  CALL_STEP(call, salvo_matrix_from_blocks(arrived, strays->count, strays->blocks, false));
  const int64_t kept = ours->count;
  CALL_AGREE(call, list_append(ours, arrived));
  for (int64_t i = kept; i < ours->count; i++) ours->blocks[i] = renamed(ours->blocks[i]);
}

static enum outcome make_room(const struct operand *operand, const struct block_list *ours,
                              struct block_list *theirs) {
  const struct layout *layout = &operand->layout;
  int64_t elements = 0;
  for (int64_t i = 0; (int64_t)layout->rows * layout->cols > INT_MAX && i < ours->count; i++)
    elements += block_elements(layout, ours->blocks[i]);
  if (ours->count > INT_MAX || elements > INT_MAX)
    return tally_failure("the result is too large for DBCSR's 32-bit offsets");
  return list_reserve(theirs, ours->count > layout->blocks ? ours->count : layout->blocks);
}

static bool needs_reflecting(const struct layout *layout, salvo_listed_block block) {
  return layout->symmetry != SALVO_GENERAL && block.row > block.col;
}

/* DBCSR's blocks, with the start of each block row among them. */
struct their_index {
  struct block_list *list;
  int *row_start;
};

static void index_theirs(const struct operand *operand, struct their_index theirs) {
  const salvo_listed_block *blocks = theirs.list->blocks;
  const int count = salvo_dbcsr_list_blocks(operand->theirs, element_bytes(operand->layout.type),
                                            theirs.list->blocks);
  theirs.list->count = count;
  for (int row = 0, i = 0; row <= operand->layout.block_rows; row++) {
    while (i < count && blocks[i].row < row) i++;
    theirs.row_start[row] = i;
  }
}

/* The block of DBCSR's that is to hold this one, or NULL. */
static inline const salvo_listed_block *find(const struct layout *layout, struct their_index theirs,
                                             salvo_listed_block block, int64_t guess) {
  const salvo_listed_block *blocks = theirs.list->blocks;
  if (needs_reflecting(layout, block)) block = renamed(block);
  if (blocks[guess].row == block.row && blocks[guess].col == block.col) return &blocks[guess];
  int first = theirs.row_start[block.row], count = theirs.row_start[block.row + 1] - first;
  if (count == 0) return NULL;
  /* A row without gaps needs no search. */
  const int skipped = block.col - blocks[first].col;
  if (skipped >= 0 && skipped < count && blocks[first + skipped].col == block.col)
    return &blocks[first + skipped];
  for (; count > 1; count -= count / 2)
    first += blocks[first + count / 2].col <= block.col ? count / 2 : 0;
  return blocks[first].col == block.col ? &blocks[first] : NULL;
}

static bool have_one_pattern(const struct layout *layout, const struct block_list *ours,
                             struct their_index theirs) {
  bool fits = ours->count == theirs.list->count;
  for (int64_t i = 0; fits && i < ours->count; i++) fits = find(layout, theirs, ours->blocks[i], i);
  return fits;
}

/* Both libraries mostly store neighbouring blocks side by side, and one long copy is much faster
 * than many of a few cache lines. */
struct run {
  char *to;
  const char *from;
  size_t bytes;
};

static void copy_run(struct run run) {
  if (run.bytes > 0) memcpy(run.to, run.from, run.bytes);
}

static void fill(const struct layout *layout, const struct block_list *ours,
                 struct their_index theirs) {
#pragma omp parallel if (ours->count >= THREADED_BLOCKS)
  {
    struct run run = {0};
#pragma omp for schedule(static) nowait
    for (int64_t i = 0; i < ours->count; i++) {
      const salvo_listed_block block = ours->blocks[i];
      char *to = find(layout, theirs, block, i)->values;
      if (needs_reflecting(layout, block)) {
        reflect_block(layout, block, to);
        continue;
      }
      if (run.bytes == 0 || to != run.to + run.bytes || block.values != run.from + run.bytes) {
        copy_run(run);
        run = (struct run){to, block.values, 0};
      }
      run.bytes += block_bytes(layout, block);
    }
    copy_run(run);
  }
}

/* This step cannot fail, so DBCSR's matrix is never left half written. */
static void write_back(struct group *group, struct operand *operand, struct their_index theirs,
                       const struct leftover *leftover) {
  const struct block_list *ours = &group->lists[OUR_BLOCKS];
  index_theirs(operand, theirs);
  if (leftover) leftover_scale(leftover, operand, theirs.list);
  /* Iterations soon settle on a pattern, and then DBCSR need not build an index. */
  if (leftover || group_any(group, !have_one_pattern(&operand->layout, ours, theirs))) {
    salvo_dbcsr_set_pattern(operand->theirs, (int)ours->count, ours->blocks);
    salvo_dbcsr_get_layout(operand->theirs, &operand->layout);
    index_theirs(operand, theirs);
  }
  fill(&operand->layout, ours, theirs);
}

void operand_export(struct call *call, struct operand *operand, const struct leftover *leftover) {
  struct group *group = call->group;
  struct block_list *ours = &group->lists[OUR_BLOCKS];
  ours->count = 0;
  CALL_AGREE(call, list_append(ours, operand->ours));
  if (operand->layout.symmetry != SALVO_GENERAL && !operand->is_checkered && group->ranks > 1)
    exchange_strays(call, operand);
  const struct their_index theirs = {
      &group->lists[THEIR_BLOCKS], malloc(sizeof(int) * ((size_t)operand->layout.block_rows + 1))};
  CALL_AGREE(call, theirs.row_start ? make_room(operand, ours, theirs.list)
                                    : outcome_of_allocation(NULL));
  if (call_goes_on(call) && theirs.row_start) {
    count_returned(operand->ours);
    write_back(group, operand, theirs, leftover);
  }
  free(theirs.row_start);
}
