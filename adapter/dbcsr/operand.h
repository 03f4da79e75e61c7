/* Brings matrices from DBCSR to salvo, and back. */
#ifndef SALVO_ADAPTER_OPERAND_H
#define SALVO_ADAPTER_OPERAND_H

#include "../core/call.h"
#include "foreign.h"

/* DBCSR's matrix (`theirs`), and salvo's with the same distribution (`ours`). */
struct operand {
  struct dbcsr *theirs;
  struct layout layout;
  salvo_matrix *ours;
  /* `theirs` has a symmetry, but `ours` is general, with the block of each pair that DBCSR would
   * compute. */
  bool is_checkered;
};

static inline struct operand operand_of(struct dbcsr *theirs) {
  struct operand operand = {.theirs = theirs};
  salvo_dbcsr_get_layout(theirs, &operand.layout);
  return operand;
}

/* With a symmetry, DBCSR stores the blocks (i, j) of the upper triangle. But it places and computes
 * each as (i, j) only if i + j is even, and otherwise as (j, i). This gives that position, from
 * either name. */
static inline salvo_listed_block checkered(const struct layout *layout, salvo_listed_block block) {
  const bool stays =
      layout->symmetry == SALVO_GENERAL || (block.row > block.col) == ((block.row ^ block.col) & 1);
  return stays ? block : (salvo_listed_block){block.col, block.row, block.values};
}

static inline int their_owner(const struct layout *layout, salvo_listed_block block) {
  block = checkered(layout, block);
  return layout_rank(layout, block.row, block.col);
}

/* Writes the block's mirror image, by the layout's symmetry. */
void reflect_block(const struct layout *layout, salvo_listed_block block, void *to);

/* Local. Lists the blocks of `theirs`, and checks that they lie as they should. */
enum outcome operand_list(const struct operand *operand, const struct group *group,
                          struct block_list *list);

enum import { IMPORT_NOTHING, IMPORT_PATTERN, IMPORT_TO_READ, IMPORT_TO_CHANGE };

/* Collective. Creates `ours`. The pattern comes as blocks of zeros. */
void operand_import(struct call *call, struct operand *operand, const char *name, enum import what);

struct leftover;

/* Collective. Copies `ours` to `theirs`: to new memory, or if `leftover` is NULL, in place where
 * the pattern allows. A failure leaves `theirs` as it was. */
void operand_export(struct call *call, struct operand *operand, const struct leftover *leftover);

#endif
