#include "multiply/strips.h"

#include "base/tuning.h"

struct column_extent {
  int64_t bytes;
  int32_t first_row, end_row;
};

salvo_status strips_allocate(struct strips *strips, const struct plan *plan, struct scope *scope) {
  const struct settings *settings = &plan->request.context->settings;
  const struct operand *b = &plan->operands[SIDE_B];
  const int64_t cols = plan->request.outer[COLS].local_count;
  const int64_t bytes = b->most_elements * type_bytes(plan->request.type) +
                        b->most_blocks * SIZEOF(struct panel_block);
  /* The rule that closes a strip bounds all but the last. */
  const int64_t most_strips = bytes / settings->strip_bytes + 1;
  const int64_t most_segments = bytes / settings->strip_bytes_per_row + plan->request.inner->count;
  strips->strips = SCOPE_NEW(scope, struct strip, most_strips);
  strips->strip_of_col = SCOPE_NEW(scope, int32_t, cols);
  strips->segment_start = SCOPE_NEW(scope, int64_t, most_segments + 2);
  strips->blocks = SCOPE_NEW(scope, struct panel_block, b->most_blocks + 1);
  strips->columns = SCOPE_NEW(scope, struct column_extent, cols);
  return scope->status;
}

static void measure_columns(struct strips *strips, const struct plan *plan, int64_t slice) {
  const struct panel *panel = &plan->operands[SIDE_B].panels[slice];
  const struct axis *cols = &plan->request.outer[COLS];
  const int32_t *member = plan->slices.member + plan->slices.first[slice];
  zero_bytes(strips->columns, cols->local_count * SIZEOF(struct column_extent));
  for (int32_t row = 0; row < panel->rows; row++) {
    const int64_t height = plan->request.inner->size[member[row]] * type_bytes(plan->request.type);
    for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
      const int32_t col = panel->blocks[i].col;
      struct column_extent *column = &strips->columns[col];
      if (column->bytes == 0) column->first_row = row;
      column->end_row = row + 1;
      column->bytes += height * cols->local_size[col] + SIZEOF(struct panel_block);
    }
  }
}

/* Returns the number of segments. */
static int64_t cut_strips(struct strips *strips, const struct plan *plan) {
  const struct settings *settings = &plan->request.context->settings;
  const int64_t cols = plan->request.outer[COLS].local_count;
  /* A symmetric result skips whole strips, so it keeps narrow ones. */
  const bool is_wide =
      plan->request.sweeps && plan->request.eps > 0 && plan->request.c->symmetry == SALVO_GENERAL;
  const int factor = is_wide ? FILTERED_STRIP_FACTOR : 1;
  struct strip open = {0};
  int64_t bytes = 0;
  strips->count = 0;
  for (int32_t col = 0; col < cols; col++) {
    const struct column_extent *column = &strips->columns[col];
    if (column->bytes > 0) {
      open.first_row = (int32_t)min64(bytes > 0 ? open.first_row : INT32_MAX, column->first_row);
      open.end_row = (int32_t)max64(open.end_row, column->end_row);
      bytes += column->bytes;
    }
    open.end_col = col + 1;
    strips->strip_of_col[col] = (int32_t)strips->count;
    const int64_t rows = open.end_row - open.first_row;
    if (col + 1 < cols &&
        bytes < factor * max64(settings->strip_bytes, rows * settings->strip_bytes_per_row))
      continue;
    strips->strips[strips->count++] = open;
    open = (struct strip){.first_col = col + 1, .first_segment = open.first_segment + rows};
    bytes = 0;
  }
  return open.first_segment;
}

static int64_t segment_of(const struct strips *strips, int64_t row, int32_t col) {
  const struct strip *strip = &strips->strips[strips->strip_of_col[col]];
  return strip->first_segment + row - strip->first_row;
}

void strips_index(struct strips *strips, const struct plan *plan, int64_t slice) {
  const struct panel *panel = &plan->operands[SIDE_B].panels[slice];
  measure_columns(strips, plan, slice);
  const int64_t segments = cut_strips(strips, plan);
  /* Prefetching reads the first entry of a segment, even of an empty last one. */
  strips->blocks[panel_block_count(panel)] = (struct panel_block){0};
  /* A counting sort, whose cursors end up as the following segments' starts. */
  int64_t *cursor = strips->segment_start + 1;
  zero_bytes(strips->segment_start, (segments + 1) * SIZEOF(int64_t));
#pragma omp parallel if (panel_block_count(panel) >= PARALLEL_BLOCKS)
  {
#pragma omp for schedule(static)
    for (int64_t row = 0; row < panel->rows; row++)
      for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++)
        cursor[segment_of(strips, row, panel->blocks[i].col)]++;
#pragma omp single
    counts_to_starts(cursor, segments);
#pragma omp for schedule(static)
    for (int64_t row = 0; row < panel->rows; row++)
      for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++)
        strips->blocks[cursor[segment_of(strips, row, panel->blocks[i].col)]++] = panel->blocks[i];
  }
}
