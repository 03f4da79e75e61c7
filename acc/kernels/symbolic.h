/* The indices of a product's tiles, and the symbolic phase.
 *
 * Rows i, columns j and the summed k count in spans. C's tiles come in groups of g x g, where g is
 * 2 or 4. Three sets list what exists:
 *
 *   tiles of A    row: slice * group_rows + i / g    column: g k + i % g
 *   tiles of B    row: k                             column: j
 *   groups of C   row: i / g                         column: j / g
 *
 * So a group finds its products by walking one row of A, and looking up each k in B. A product of
 * cells or of tiles passes the filter if the sum of their log-norms is positive. */

DEVICE void tile_lines(const struct tile_lines_arguments *a, int64_t item) {
  struct tiler tiler = a->states[item];
  for (int64_t line = item * a->run; line < min64((item + 1) * a->run, a->length); line++) {
    a->tiling.first_part[line] = (int32_t)tiler.parts;
    tiler_add(&tiler, a->rule, a->lines[line], line, a->tiling.parts, a->tiling.spans);
  }
  if (item < a->count - 1) return;
  a->tiling.first_part[a->length] = (int32_t)tiler.parts;
  for (int64_t span = tiler.spans; span < tiler.spans + END_SPANS; span++)
    a->tiling.spans[span].first_part = (int32_t)tiler.parts;
}

DEVICE void sample_gaps(const struct sample_gaps_arguments *a, int64_t sample) {
  a->gaps[sample] = sample_gap(a->col, a->blocks, sample);
}

/* ---- The operands ---- */

DEVICE void log_norms(const struct log_norms_arguments *a, int64_t block) {
  a->to[block] = short_log_norm(a->norms[block]);
}

DEVICE bool has_parts(const struct tiling_arrays *tiling, int64_t line) {
  return tiling->first_part[line] < tiling->first_part[line + 1];
}

DEVICE void list_ref(const struct list_refs_arguments *a, int64_t number, struct block_ref ref,
                     bool exists) {
  if (!exists || !has_parts(&a->outer, ref.row) || !has_parts(&a->inner, ref.col))
    ref.home = HOME_NOWHERE;
  else if (a->row_blocks)
    ATOMIC_ADD(&a->row_blocks[ref.row], 1);
  a->refs[number] = ref;
}

/* The images come after all stored blocks. */
DEVICE void list_refs(const struct list_refs_arguments *a, int64_t block) {
  struct block_ref ref = stored_ref(&a->from, a->from_rows, block);
  ref.offset *= a->element_bytes;
  if (a->norms) ref.key = full_log_norm(short_log_norm(a->norms[block]));
  list_ref(a, block, ref_in_form(ref, (int)a->listing.form), true);
  if (a->listing.mirror_form)
    list_ref(a, a->count + block, ref_in_form(ref, (int)(a->listing.form ^ a->listing.mirror_form)),
             ref.row != ref.col);
}

DEVICE int64_t tile_row(int64_t side, struct tile_shape shape, const struct tiling_arrays *inner,
                        int32_t outer_span, int32_t k) {
  return side == SIDE_A
             ? inner->spans[k].slice * shape.group_rows + (outer_span >> shape.group_shift)
             : k;
}

DEVICE int32_t tile_col(int64_t side, struct tile_shape shape, int32_t outer_span, int32_t k) {
  return side == SIDE_A ? (k << shape.group_shift) + in_group(shape, outer_span) : outer_span;
}

DEVICE void mark_tiles(const struct mark_tiles_arguments *a, int64_t number) {
  const struct block_ref ref = a->refs[number];
  if (ref.home == HOME_NOWHERE) return;
  for (int32_t p = a->outer.first_part[ref.row]; p < a->outer.first_part[ref.row + 1]; p++)
    for (int32_t q = a->inner.first_part[ref.col]; q < a->inner.first_part[ref.col + 1]; q++) {
      const int32_t span = a->outer.parts[p].span, k = a->inner.parts[q].span;
      set_add(&a->set, tile_row(a->side, a->shape, &a->inner, span, k),
              tile_col(a->side, a->shape, span, k));
    }
}

DEVICE void fill_cells(const struct fill_cells_arguments *a, int64_t number) {
  const struct block_ref ref = a->refs[number];
  if (ref.home == HOME_NOWHERE) return;
  struct cell cell = {ref.key, (int32_t)number};
  if (a->row_blocks) cell.log_norm -= row_threshold(a->budget, a->row_blocks[ref.row]);
  for (int32_t p = a->outer.first_part[ref.row]; p < a->outer.first_part[ref.row + 1]; p++)
    for (int32_t q = a->inner.first_part[ref.col]; q < a->inner.first_part[ref.col + 1]; q++) {
      const int32_t span = a->outer.parts[p].span, k = a->inner.parts[q].span;
      const int64_t tile = find_member(a->tiles.list.row_start, a->tiles.list.col,
                                       tile_row(a->side, a->shape, &a->inner, span, k),
                                       tile_col(a->side, a->shape, span, k));
      a->tiles.cells[cell_row(a->shape, a->side, tile, p - a->outer.spans[span].first_part) + q -
                     a->inner.spans[k].first_part] = cell;
      if (a->tiles.log_norm[tile] < cell.log_norm)
        ATOMIC_MAX(&a->tiles.log_norm[tile], cell.log_norm);
    }
}

DEVICE void find_slices(const struct find_slices_arguments *a, int64_t slice) {
  int64_t begin = 0;
  for (int64_t end = a->inner_spans; begin < end;) {
    const int64_t middle = (begin + end) / 2;
    if (a->spans[middle].slice < slice)
      begin = middle + 1;
    else
      end = middle;
  }
  const struct slice_start start = {begin,
                                    {a->a_row_start[slice * a->group_rows], a->b_row_start[begin]}};
  a->starts[slice] = start;
}

/* ---- C's groups ---- */

DEVICE void mark_products(const struct mark_products_arguments *a, int64_t tile) {
  const int shift = (int)a->shape.group_shift;
  const int64_t row = a->a.list.row[tile] % (int32_t)a->shape.group_rows;
  const int32_t k = a->a.list.col[tile] >> shift, log_norm = a->a.log_norm[tile];
  GLOBAL const struct word *words = a->b.list.words;
  const int32_t begin = a->b.list.word_start[k], end = a->b.list.word_start[k + 1];
  if (!a->set.slots && begin < end)
    set_expect(&a->set, row, end - begin, words[begin].number >> shift,
               words[end - 1].number >> shift);
  for (int32_t i = begin; a->set.slots && i < end; i++) {
    const struct word word = words[i];
    uint32_t groups = 0;
    int32_t b = word.first;
    for (uint32_t bits = word.bits; bits; bits &= bits - 1, b++)
      groups |= (uint32_t)(log_norm + a->b.log_norm[b] > 0) << (lowest_bit(bits) >> shift);
    if (groups)
      set_add_word(&a->set, row, word.number >> shift,
                   groups << in_group(a->shape, word.number) * (SET_WORD_BITS >> shift));
  }
}

DEVICE void mark_groups(const struct mark_groups_arguments *a, int64_t block) {
  const struct block_ref ref = stored_ref(&a->c, a->c_rows, block);
  for (int32_t p = a->rows.first_part[ref.row]; p < a->rows.first_part[ref.row + 1]; p++)
    for (int32_t q = a->cols.first_part[ref.col]; q < a->cols.first_part[ref.col + 1]; q++)
      set_add(&a->set, a->rows.parts[p].span >> a->group_shift,
              a->cols.parts[q].span >> a->group_shift);
}

/* Within its band, a group comes after those to its left, and after those above it. */
DEVICE void order_groups(const struct order_groups_arguments *a, int64_t group) {
  const int64_t row = a->groups.row[group], first = row / BAND_ROWS * BAND_ROWS;
  GLOBAL const int64_t *start = a->groups.row_start;
  int64_t place = start[first];
  for (int64_t other = first; other < min64(first + BAND_ROWS, a->rows); other++)
    place +=
        seek(a->groups.col, start[other], start[other + 1], a->groups.col[group] + (other < row)) -
        start[other];
  a->order[place] = (int32_t)group;
}

/* ---- C's cells ---- */

struct c_cell {
  bool exists;
  struct part row, col;
  int row_index, col_index; /* of the parts, in their spans */
};

DEVICE struct c_cell c_cell_at(const struct group_arrays *groups, struct tile_shape shape,
                               int64_t item) {
  const int64_t group = item / cells_per_group(shape);
  const int rows = (int)shape.parts[SIDE_A], cols = (int)shape.parts[SIDE_B];
  const int within = (int)(item - group * cells_per_group(shape));
  const int down = within / (cols << shape.group_shift),
            across = within % (cols << shape.group_shift);
  const int64_t i = ((int64_t)groups->row[group] << shape.group_shift) + down / rows;
  const int64_t j = ((int64_t)groups->col[group] << shape.group_shift) + across / cols;
  const bool exists = down % rows < parts_in_span(&groups->rows, i) &&
                      across % cols < parts_in_span(&groups->cols, j);
  const struct c_cell cell = {
      exists, groups->rows.parts[exists ? groups->rows.spans[i].first_part + down % rows : 0],
      groups->cols.parts[exists ? groups->cols.spans[j].first_part + across % cols : 0],
      down % rows, across % cols};
  return cell;
}

DEVICE void add_to_tally(GLOBAL uint32_t *tally, int counter, uint64_t amount) {
  const uint32_t lower = (uint32_t)amount;
  uint32_t upper = (uint32_t)(amount >> 32);
  if (lower) upper += ATOMIC_ADD(&tally[2 * counter], lower) > UINT32_MAX - lower;
  if (upper) ATOMIC_ADD(&tally[2 * counter + 1], upper);
}

/* The products of one cell of C. `recent` has a byte for each class of k, which keeps the counts in
 * registers. */
struct product_count {
  uint64_t recent, depth, single_depth;
  uint32_t by_class[SIZE_CLASSES];
  int tiles;
};

DEVICE void settle_count(struct product_count *count) {
  UNROLL for (int c = 0; c < SIZE_CLASSES; c++) count->by_class[c] +=
      (uint32_t)(count->recent >> 8 * c) & 0xff;
  count->recent = 0, count->tiles = 0;
}

DEVICE void count_products(const struct survey_arguments *a, const struct c_cell *cell,
                           int64_t a_row, struct product_count *count) {
  const int64_t end = a->a.list.row_start[a_row + 1];
  for (int64_t tile = a->a.list.row_start[a_row]; tile < end; tile++) {
    const int32_t col = a->a.list.col[tile], k = col >> a->shape.group_shift;
    if (in_group(a->shape, col) != in_group(a->shape, cell->row.span)) continue;
    const int32_t other = member_in_word(find_word(&a->b.list, k, cell->col.span), cell->col.span);
    if (other < 0 || a->a.log_norm[tile] + a->b.log_norm[other] <= 0) continue;
    GLOBAL const struct cell *x = a->a.cells + cell_row(a->shape, SIDE_A, tile, cell->row_index);
    GLOBAL const struct cell *y = a->b.cells + cell_row(a->shape, SIDE_B, other, cell->col_index);
    GLOBAL const struct part *parts = a->inner.parts + a->inner.spans[k].first_part;
    uint64_t depth = 0;
    for (int q = parts_in_span(&a->inner, k) - 1; q >= 0; q--) {
      if (x[q].log_norm + y[q].log_norm <= 0) continue;
      count->recent += (uint64_t)parts[q].is_first << 8 * parts[q].size_class;
      depth += (uint64_t)parts[q].weight;
    }
    count->depth += depth;
    if (tiles_allow_single(a->mixing, a->a.log_norm[tile], a->b.log_norm[other]))
      count->single_depth += depth;
    if (++count->tiles == 0xff / MOST_PARTS) settle_count(count);
  }
}

/* Neighbouring items take one row of cells through a run of groups. So they walk the same tiles of
 * A. */
DEVICE int64_t cell_to_survey(const struct survey_arguments *a, int64_t item) {
  enum { RUN = 32 };
  const int cells = (int)cells_per_group(a->shape),
            across = (int)a->shape.parts[SIDE_B] << a->shape.group_shift;
  const int64_t first = item - item % ((int64_t)RUN * cells);
  const int within = (int)(item - first),
            width = (int)min64(a->count - first, (int64_t)RUN * cells) / cells * across;
  return first + (int64_t)(within % width / across) * cells + (int64_t)(within / width) * across +
         within % across;
}

/* A block that is cut into parts counts its products in its first cell. Each cell counts its own
 * flops, as the parts' tiles may differ in precision. */
DEVICE void survey(const struct survey_arguments *a, int64_t item) {
  const int64_t number = cell_to_survey(a, item);
  const struct c_cell cell = c_cell_at(&a->groups, a->shape, number);
  const bool counts = cell.exists && (a->finds_pattern ? half_has(a->stored, &a->lines,
                                                                  cell.row.line, cell.col.line)
                                                       : a->groups.cells[number] >= 0);
  struct product_count count = {0, 0, 0, {0}, 0};
  for (int64_t slice = 0; counts && slice < a->shape.slices; slice++)
    count_products(a, &cell, slice * a->shape.group_rows + (cell.row.span >> a->shape.group_shift),
                   &count);
  settle_count(&count);
  GLOBAL uint32_t *tally = a->tallies + 2 * TALLY_COUNTERS * (item & (a->copies - 1));
  bool has_products = false;
  UNROLL for (int c = 0; c < SIZE_CLASSES; c++) {
    if (!cell.row.is_first || !cell.col.is_first) continue;
    has_products |= count.by_class[c] > 0;
    add_to_tally(tally,
                 (cell.row.size_class * SIZE_CLASSES + c) * SIZE_CLASSES + cell.col.size_class,
                 count.by_class[c]);
  }
  const uint64_t area = (uint64_t)cell.row.weight * (uint64_t)cell.col.weight;
  const bool is_large = cell.row.is_large && cell.col.is_large;
  add_to_tally(tally, is_large ? TALLY_OF_LARGE : TALLY_OF_TILES, count.depth * area);
  if (!is_large) add_to_tally(tally, TALLY_IN_SINGLE, count.single_depth * area);
  if (a->finds_pattern) a->groups.cells[number] = has_products ? 0 : -1;
}

DEVICE void add_tallies(const struct add_tallies_arguments *a, int64_t counter) {
  for (int64_t other = 1; other < a->copies; other++)
    a->tallies[counter] += a->tallies[other * TALLY_COUNTERS + counter];
}

DEVICE void mark_cells(const struct mark_cells_arguments *a, int64_t item) {
  const int64_t across = a->shape.parts[SIDE_B] << a->shape.group_shift;
  int32_t row = 0, number = 0;
  uint32_t bits = 0;
  for (int64_t i = item * across; i < (item + 1) * across; i++) {
    if (a->groups.cells[i] < 0) continue;
    const struct c_cell cell = c_cell_at(&a->groups, a->shape, i);
    if (bits && cell.col.line / SET_WORD_BITS != number)
      set_add_word(&a->set, row, number, bits), bits = 0;
    row = cell.row.line, number = cell.col.line / SET_WORD_BITS;
    bits |= (uint32_t)1 << cell.col.line % SET_WORD_BITS;
  }
  if (bits) set_add_word(&a->set, row, number, bits);
}

DEVICE void locate(const struct locate_arguments *a, int64_t item) {
  const struct c_cell cell = c_cell_at(&a->groups, a->shape, item);
  const bool is_wanted = cell.exists && !(a->skips_large && cell.row.is_large && cell.col.is_large);
  a->groups.cells[item] = is_wanted ? (int32_t)find_block(&a->c, cell.row.line, cell.col.line) : -1;
}
