/* From salvo to DBCSR. With a symmetry, DBCSR stores the upper triangle, and may want a block on
 * the rank that its mirror image would belong to. */
#include "leftover.h"

#include <limits.h>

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
  size_t bytes = 0;
  for (int64_t i = 0; (int64_t)layout->rows * layout->cols > INT_MAX && i < ours->count; i++)
    bytes += block_bytes(layout, ours->blocks[i]);
  if (ours->count > INT_MAX || bytes / element_bytes(layout->type) > INT_MAX)
    return tally_failure("the result is too large for DBCSR's 32-bit offsets");
  return list_reserve(theirs, ours->count > layout->blocks ? ours->count : layout->blocks);
}

static bool needs_reflecting(const struct layout *layout, salvo_listed_block block) {
  return layout->symmetry != SALVO_GENERAL && block.row > block.col;
}

static int64_t order_of(salvo_listed_block block) {
  return (int64_t)block.row << 32 | block.col;
}

/* The number of DBCSR's block that is to hold this one, or -1. The lists mostly have one order. */
static int64_t find(const struct layout *layout, const struct block_list *theirs,
                    salvo_listed_block block, int64_t guess) {
  const int64_t wanted = order_of(needs_reflecting(layout, block) ? renamed(block) : block);
  if (order_of(theirs->blocks[guess]) == wanted) return guess;
  int64_t first = 0;
  for (int64_t count = theirs->count; count > 1; count -= count / 2)
    if (order_of(theirs->blocks[first + count / 2]) <= wanted) first += count / 2;
  return order_of(theirs->blocks[first]) == wanted ? first : -1;
}

static bool have_one_pattern(const struct layout *layout, const struct block_list *ours,
                             const struct block_list *theirs) {
  bool fits = ours->count == theirs->count;
  for (int64_t i = 0; fits && i < ours->count; i++)
    fits = find(layout, theirs, ours->blocks[i], i) >= 0;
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
                 const struct block_list *theirs) {
#pragma omp parallel if (ours->count >= THREADED_BLOCKS)
  {
    struct run run = {0};
#pragma omp for schedule(static) nowait
    for (int64_t i = 0; i < ours->count; i++) {
      const salvo_listed_block block = ours->blocks[i];
      char *to = theirs->blocks[find(layout, theirs, block, i)].values;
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

static void list_theirs(const struct operand *operand, struct block_list *theirs) {
  theirs->count =
      salvo_dbcsr_list_blocks(operand->theirs, element_bytes(operand->layout.type), theirs->blocks);
}

/* This step cannot fail, so DBCSR's matrix is never left half written. */
static void write_back(struct group *group, struct operand *operand,
                       const struct leftover *leftover) {
  struct block_list *ours = &group->lists[OUR_BLOCKS], *theirs = &group->lists[THEIR_BLOCKS];
  list_theirs(operand, theirs);
  if (leftover) leftover_scale(leftover, operand, theirs);
  /* Iterations soon settle on a pattern, and then DBCSR need not build an index. */
  if (leftover || group_any(group, !have_one_pattern(&operand->layout, ours, theirs))) {
    salvo_dbcsr_set_pattern(operand->theirs, (int)ours->count, ours->blocks);
    salvo_dbcsr_get_layout(operand->theirs, &operand->layout);
    list_theirs(operand, theirs);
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
  CALL_AGREE(call, make_room(operand, ours, &group->lists[THEIR_BLOCKS]));
  if (!call_goes_on(call)) return;
  count_returned(operand->ours);
  write_back(group, operand, leftover);
}
