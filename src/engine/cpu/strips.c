#include "engine/cpu/strips.h"

#include "base/tuning.h"
#include "cpu/sweep.h"

struct column_extent {
  int64_t bytes;
  int32_t first_row, end_row;
};

static void assign_bins(struct strips *strips, const struct job *job) {
  const struct dimension *cols = &job->load->dimension[COLS];
  bool is_used[SIZE_CLASSES] = {false};
  for (int64_t col = 0, count = job->route == ROUTE_SWEEPS ? cols->count : 0; col < count; col++)
    is_used[cols->size_class[col]] = true;
  int bins = 0;
  for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
    strips->bin_of_class[size_class] = (uint8_t)(is_used[size_class] ? bins++ : 0);
  strips->bins = bins > 0 ? bins : 1;
}

salvo_status strips_allocate(struct strips *strips, const struct job *job, struct scope *scope) {
  const struct settings *settings = job->resources->settings;
  const struct panel_set *b = &job->load->side[SIDE_B];
  const int64_t cols = job->load->dimension[COLS].count;
  const int64_t bytes = b->most_elements * type_bytes(job->problem->type) +
                        b->most_blocks * SIZEOF(struct panel_block);
  /* Every strip but the last has reached the size at which cut_strips() closes it. */
  const int64_t most_strips = bytes / settings->strip_bytes + 1;
  const int64_t most_rows =
      bytes / settings->strip_bytes_per_row + job->load->dimension[INNER].count;
  assign_bins(strips, job);
  strips->strips = SCOPE_NEW(scope, struct strip, most_strips);
  strips->strip_of_col = SCOPE_NEW(scope, int32_t, cols);
  strips->segment_start = SCOPE_NEW(scope, int64_t, (most_rows + 1) * strips->bins + 1);
  strips->blocks = SCOPE_NEW(scope, struct panel_block, b->most_blocks + SWEEP_LOOKAHEAD);
  strips->columns = SCOPE_NEW(scope, struct column_extent, cols);
  return scope->status;
}

static void measure_columns(struct strips *strips, const struct job *job, int64_t slice) {
  const struct panel *panel = &job->load->side[SIDE_B].panels[slice];
  const struct dimension *cols = &job->load->dimension[COLS];
  const int32_t *depth = slice_dimension(job->load, slice).size;
  const int64_t element = type_bytes(job->problem->type) / job_precisions(job);
  zero_bytes(strips->columns, cols->count * SIZEOF(struct column_extent));
  for (int32_t row = 0; row < panel->rows; row++) {
    const int64_t height = depth[row] * element;
    for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
      const int32_t col = panel->blocks[i].col;
      struct column_extent *column = &strips->columns[col];
      if (column->bytes == 0) column->first_row = row;
      column->end_row = row + 1;
      column->bytes += height * cols->size[col] + SIZEOF(struct panel_block);
    }
  }
}

/* Under a filter, most products read only the start of a row of B. Sweeps cannot afford the half
 * of a wide strip that a symmetric result lacks. */
static int widening(const struct job *job) {
  if (job->problem->eps == 0) return 1;
  return job->route == ROUTE_SWEEPS && !job->problem->c_mirror_form ? FILTERED_SWEEP_STRIP_FACTOR
                                                                    : FILTERED_STRIP_FACTOR;
}

/* Returns the number of segments. */
static int64_t cut_strips(struct strips *strips, const struct job *job) {
  const struct settings *settings = job->resources->settings;
  const int64_t cols = job->load->dimension[COLS].count;
  const int factor = widening(job);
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
    open = (struct strip){.first_col = col + 1, .rows_before = open.rows_before + rows};
    bytes = 0;
  }
  return open.rows_before * strips->bins;
}

static int64_t segment_of(const struct strips *strips, const struct job *job, int64_t row,
                          int32_t col) {
  const struct strip *strip = &strips->strips[strips->strip_of_col[col]];
  return (strip->rows_before + row - strip->first_row) * strips->bins +
         strips->bin_of_class[job->load->dimension[COLS].size_class[col]];
}

void strips_index(struct strips *strips, const struct job *job, int64_t slice) {
  const struct panel *panel = &job->load->side[SIDE_B].panels[slice];
  measure_columns(strips, job, slice);
  const int64_t segments = cut_strips(strips, job);
  zero_bytes(strips->blocks + panel_block_count(panel),
             SWEEP_LOOKAHEAD * SIZEOF(struct panel_block));
  /* A counting sort, whose cursors end up as the following segments' starts. */
  int64_t *cursor = strips->segment_start + 1;
  zero_bytes(strips->segment_start, (segments + 1) * SIZEOF(int64_t));
#pragma omp parallel if (panel_block_count(panel) >= PARALLEL_BLOCKS)
  {
#pragma omp for schedule(static)
    for (int64_t row = 0; row < panel->rows; row++)
      for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++)
        cursor[segment_of(strips, job, row, panel->blocks[i].col)]++;
#pragma omp single
    counts_to_starts(cursor, segments);
#pragma omp for schedule(static)
    for (int64_t row = 0; row < panel->rows; row++)
      for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
        struct panel_block block = panel->blocks[i];
        if (job->route == ROUTE_PACKED) block.offset = i;
        strips->blocks[cursor[segment_of(strips, job, row, block.col)]++] = block;
      }
  }
}
