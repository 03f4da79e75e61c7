/* The loops behind values.h, over one real type. Define REAL and NAME(x) before including. */

/* to = scale from, or with `adds`, to += from. Heights and steps are in reals. */
static ALWAYS_INLINE void NAME(copy_columns)(REAL *restrict to, int64_t to_step,
                                             const REAL *restrict from, int64_t from_row_step,
                                             int64_t from_step, int64_t height, int64_t columns,
                                             REAL scale, bool adds) {
  enum { AT_ONCE = 4 };
  /* A long row of single elements would spend its time on the loop. */
  for (; height == 1 && columns >= AT_ONCE; columns -= AT_ONCE)
    for (int j = 0; j < AT_ONCE; j++, to += to_step, from += from_step)
      *to = adds ? *to + *from : scale * *from;
  for (; columns > 0; columns--, to += to_step, from += from_step) {
    for (int64_t i = 0; i < height; i++)
      to[i] = adds ? to[i] + from[i] : scale * from[i * from_row_step];
    __asm__("" ::: "memory"); /* vectors are to run down the columns, not across them */
  }
}

static ALWAYS_INLINE void NAME(pack_blocks)(const struct packing *packing, int64_t row,
                                            void *coarse, const int64_t *slots, int64_t height) {
  const struct coarse_axis *rows = &packing->rows, *cols = &packing->cols;
  const struct panel_reader *reader = &packing->reader;
  const struct panel *panel = reader->panel;
  const struct membership down = rows->of_block[row];
  const int64_t parts = packing->parts, last = panel_block_count(panel) - 1;
  const int64_t step = parts * rows->group_size[down.group - rows->first_group];
  REAL *top = (REAL *)coarse + parts * down.first_element;
  for (int64_t i = panel->row_start[row], end = panel->row_start[row + 1]; i < end; i++) {
    const int32_t col = panel->blocks[i].col;
    const struct membership across = cols->of_block[col];
    const int32_t group = across.group - cols->first_group;
    REAL *to = top + parts * slots[group] + across.first_element * step;
    const REAL *from = reader_values(reader, i);
    int32_t width = cols->size[col];
    if (packing->is_as_stored) {
      /* If the row has the whole rest of the group, that is one rectangle. */
      const int32_t more = cols->first[group + 1] - cols->first_block - 1 - col;
      if (i + more < end && panel->blocks[i + more].col == col + more) {
        i += more;
        width = cols->group_size[group] - across.first_element;
      }
    } else {
      const char *later = reader_values(reader, min64(i + BLOCKS_AHEAD, last));
      for (int64_t byte = 0; byte <= height * USUAL_COLUMNS * SIZEOF(REAL); byte += CACHE_LINE)
        prefetch_at(later, byte);
    }
    const int form = reader_form(reader, i);
    const REAL scale = (REAL)(form & FORM_NEGATE ? -reader->factor.re : reader->factor.re);
    if (form & FORM_TRANSPOSE)
      NAME(copy_columns)(to, step, from, width, 1, height, width, scale, false);
    else
      NAME(copy_columns)(to, step, from, 1, height, height, width, scale, false);
  }
}

static void NAME(pack_row)(const struct packing *packing, int64_t row, void *coarse,
                           const int64_t *slots) {
  WITH_FIXED_HEIGHT(packing->parts * packing->rows.size[row], NAME(pack_blocks), packing, row,
                    coarse, slots);
}

static ALWAYS_INLINE void NAME(scatter_blocks)(const struct coarse_row *coarse, int64_t row,
                                               salvo_range blocks, bool *has_value,
                                               int64_t height) {
  const struct coarsening *coarsening = coarse->coarsening;
  const struct storage *result = coarsening->fine->result;
  const struct dimension *dimension = coarsening->fine->load->dimension;
  const struct membership down = coarsening->groups[ROWS].of_block[row];
  const int64_t parts = type_parts(coarsening->job.problem->type);
  const int64_t step = parts * coarsening->load.dimension[ROWS].size[down.group];
  const REAL *top = (const REAL *)coarse->values + parts * down.first_element;
  for (int64_t block = blocks.begin, end = 0; block < blocks.end; block = end) {
    /* Consecutive blocks of one group are one rectangle, both in the coarse row and in C. */
    const int32_t col = result->col[block];
    const struct membership across = coarsening->groups[COLS].of_block[col];
    const int64_t limit =
        min64(blocks.end, block + coarsening->groups[COLS].first[across.group + 1] - col);
    const bool adds = has_value[block];
    int64_t columns = dimension[COLS].size[col];
    for (end = block + 1;
         end < limit && result->col[end] == col + end - block && has_value[end] == adds; end++)
      columns += dimension[COLS].size[col + end - block];
    if (coarse->start[across.group] < 0) continue;
    const REAL *from = top + parts * coarse->start[across.group] + across.first_element * step;
    REAL *to = (REAL *)result->values.host + parts * result->offset[block];
    if (adds) {
      NAME(copy_columns)(to, height, from, 1, step, height, columns, 1, true);
      continue;
    }
    NAME(copy_columns)(to, height, from, 1, step, height, columns, 1, false);
    for (int64_t i = block; i < end; i++) has_value[i] = true;
  }
}

static void NAME(scatter_row)(const struct coarse_row *coarse, int64_t row, salvo_range blocks,
                              bool *has_value) {
  const struct job *fine = coarse->coarsening->fine;
  WITH_FIXED_HEIGHT((int64_t)type_parts(fine->problem->type) *
                        fine->load->dimension[ROWS].size[row],
                    NAME(scatter_blocks), coarse, row, blocks, has_value);
}

#undef REAL
#undef NAME
