/* The loops behind values.h, over one real type. Define REAL and NAME(x) before including. */

/* Heights and steps are in reals. Columns are short, so a call or a loop's own vector code would
 * cost more than the copying: they go four reals at a time, and the last four overlap the others.
 */
static inline void NAME(copy_columns)(REAL *to, int64_t to_step, const REAL *from,
                                      int64_t from_step, int64_t height, int64_t columns) {
  enum { PIECE = 4 };
  for (; columns > 0; columns--, to += to_step, from += from_step) {
    if (height >= PIECE) {
      for (int64_t i = 0; i < height - PIECE; i += PIECE) {
        memcpy(to + i, from + i, PIECE * sizeof(REAL));
        __asm__("" ::: "memory"); /* keeps the loop from becoming a call */
      }
      memcpy(to + height - PIECE, from + height - PIECE, PIECE * sizeof(REAL));
    } else if (height > 0) {
      to[0] = from[0];
      to[height / 2] = from[height / 2];
      to[height - 1] = from[height - 1];
    }
  }
}

static void NAME(pack_row)(void *merged, const void *values, int64_t parts,
                           const struct panel *panel, int64_t row, const struct merged_axis *rows,
                           const struct merged_axis *cols, const int64_t *slots) {
  const struct membership down = rows->of_block[row];
  const int64_t height = parts * rows->size[row];
  const int64_t step = parts * rows->group_size[down.group - rows->first_group];
  REAL *top = (REAL *)merged + parts * down.place;
  for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
    const struct panel_block block = panel->blocks[i];
    const struct membership across = cols->of_block[block.col];
    NAME(copy_columns)
    (top + parts * slots[across.group - cols->first_group] + across.place * step, step,
     (const REAL *)values + parts * block.offset, height, height, cols->size[block.col]);
  }
}

static void NAME(split_row)(const struct merged_row *merged, int64_t row, salvo_range blocks,
                            bool *has_value) {
  const struct merging *merging = merged->merging;
  const struct storage *result = merging->original->result;
  const struct dimension *dimension = merging->original->dimension;
  const struct membership down = merging->groups[ROWS].of_block[row];
  const int64_t parts = type_parts(merging->load.request->type);
  const int64_t height = parts * dimension[ROWS].size[row];
  const int64_t step = parts * merging->load.dimension[ROWS].size[down.group];
  const REAL *top = (const REAL *)merged->values + parts * down.place;
  for (int64_t block = blocks.begin, end = 0; block < blocks.end; block = end) {
    /* Consecutive blocks of one group are one rectangle, here and there. */
    const int32_t col = result->col[block];
    const struct membership across = merging->groups[COLS].of_block[col];
    const int64_t limit =
        min64(blocks.end, block + merging->groups[COLS].first[across.group + 1] - col);
    const bool adds = has_value[block];
    int64_t columns = dimension[COLS].size[col];
    for (end = block + 1;
         end < limit && result->col[end] == col + end - block && has_value[end] == adds; end++)
      columns += dimension[COLS].size[col + end - block];
    if (merged->start[across.group] < 0) continue;
    const REAL *from = top + parts * merged->start[across.group] + across.place * step;
    REAL *to = (REAL *)result->values.host + parts * result->offset[block];
    if (adds) {
      for (int64_t j = 0; j < columns; j++)
        for (int64_t i = 0; i < height; i++) to[i + j * height] += from[i + j * step];
      continue;
    }
    NAME(copy_columns)(to, height, from, step, height, columns);
    for (int64_t i = block; i < end; i++) has_value[i] = true;
  }
}

#undef REAL
#undef NAME
