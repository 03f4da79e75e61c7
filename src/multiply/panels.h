/* An operand as panels, one for each slice.
 *
 * A rank learns the indices of all the panels that it will multiply before any values move. So C's
 * pattern, and every buffer's size, are known before the first step. */
#ifndef SALVO_MULTIPLY_PANELS_H
#define SALVO_MULTIPLY_PANELS_H

#include "base/panel_block.h"
#include "multiply/slices.h"

/* A's rows are C's local rows, each sorted by the size of k so that kernels see runs of one size.
 * B's rows are positions in the slice. With a filter, each is sorted by falling level, so that the
 * first block that is too small ends it. */
struct panel {
  int64_t rows, elements;
  uint32_t *row_start;
  struct panel_block *blocks;
  struct block_ref *sources; /* of the blocks, if this rank holds the panel */
  bool is_gapless;           /* its values lie in place, and just as if they were packed */
};

struct operand {
  int side;
  int ring, place; /* the ranks among which its panels circulate, and this one's place */
  struct panel *panels;
  struct ref_list sources;
  /* Set when the matrix's own values serve as those of the panels that this rank holds. */
  const void *values_in_place;
  int64_t slices, blocks, most_elements, most_blocks, longest_row; /* over the panels */
};

static inline int64_t panel_block_count(const struct panel *panel) {
  return panel->row_start[panel->rows];
}

/* Calls `visit` with the column of each product that the filter passes, of some blocks in a row of
 * A with a panel of B. */
static ALWAYS_INLINE void visit_products(const struct panel_block *a,
                                         const struct panel_block *a_end, int32_t floor,
                                         struct panel b_panel,
                                         void (*visit)(void *state, int32_t col), void *state) {
  enum { AT_ONCE = 4, AHEAD = 3, BYTES_AHEAD = 4 * CACHE_LINE };
  for (; a < a_end; a++) {
    const char *later =
        (const char *)(b_panel.blocks + b_panel.row_start[a[a_end - a > AHEAD ? AHEAD : 0].col]);
    for (int byte = 0; byte < BYTES_AHEAD; byte += CACHE_LINE) __builtin_prefetch(later + byte);
    const struct panel_block *b = b_panel.blocks + b_panel.row_start[a->col];
    const struct panel_block *end = b_panel.blocks + b_panel.row_start[a->col + 1];
    const int32_t cutoff = floor - a->log_norm;
    for (; end - b >= AT_ONCE && b[AT_ONCE - 1].log_norm > cutoff; b += AT_ONCE)
      for (int i = 0; i < AT_ONCE; i++) visit(state, b[i].col);
    for (; b < end && b->log_norm > cutoff; b++) visit(state, b->col);
  }
}

/* Whether a block of A meets a row of B that has all `columns`, and passes the filter with those up
 * to this place in the row. */
static inline bool meets_full_row(struct panel_block a, int32_t floor, const struct panel *b_panel,
                                  int64_t columns, int64_t place) {
  const uint32_t *start = &b_panel->row_start[a.col];
  return columns > 0 && start[1] - start[0] == columns &&
         b_panel->blocks[start[0] + place].log_norm > floor - a.log_norm;
}

/* The place in the ring that holds a slice's panel. */
static inline int holder_of(const struct operand *operand, int64_t slice) {
  return (int)(slice % operand->ring);
}

static inline int operand_peer(const struct operand *operand, const salvo_grid *grid, int place) {
  return operand->side == SIDE_A ? grid_rank(grid, grid->mine[ROWS], place)
                                 : grid_rank(grid, place, grid->mine[COLS]);
}

/* Collective. Brings the blocks of op(A) or op(B) to their panels' holders, and shares the indices.
 * Release the operand also after a failure. */
salvo_status operand_build(struct operand *operand, int side, const struct request *request,
                           const struct slices *slices, struct scope *scope);
void operand_release(struct operand *operand, salvo_context *context);

/* Ends the building. With `packs`, values that could serve in place are packed all the same. */
void operand_settle(struct operand *operand, const struct request *request, bool packs);

/* Adds a panel to the operand's totals. */
void operand_count(struct operand *operand, const struct panel *panel, int64_t longest_row);

/* Writes the values of a panel that this rank holds: op(A) or alpha op(B), with zeros where the
 * inner limits cut a block. It happens on `device`, or on the host if that is NULL, as it must with
 * limits. */
void panel_pack(const struct operand *operand, const struct request *request,
                const struct panel *panel, struct device *device, struct acc_memory to);

#endif
