/* The indices of a product's tiles, and the symbolic phase.
 *
 * Rows i, columns j and the summed k count in spans. C's tiles come in groups of 2 x 2. Three sets
 * list what exists:
 *
 *   tiles of A    row: slice * group_rows + i / 2    column: 2 k + i % 2
 *   tiles of B    row: k                             column: j
 *   groups of C   row: i / 2                         column: j / 2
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
  return side == SIDE_A ? inner->spans[k].slice * shape.group_rows + outer_span / 2 : k;
}

DEVICE int32_t tile_col(int64_t side, int32_t outer_span, int32_t k) {
  return side == SIDE_A ? 2 * k + outer_span % 2 : outer_span;
}

DEVICE void mark_tiles(const struct mark_tiles_arguments *a, int64_t number) {
  const struct block_ref ref = a->refs[number];
  if (ref.home == HOME_NOWHERE) return;
  for (int32_t p = a->outer.first_part[ref.row]; p < a->outer.first_part[ref.row + 1]; p++)
    for (int32_t q = a->inner.first_part[ref.col]; q < a->inner.first_part[ref.col + 1]; q++) {
      const int32_t span = a->outer.parts[p].span, k = a->inner.parts[q].span;
      set_add(&a->set, tile_row(a->side, a->shape, &a->inner, span, k), tile_col(a->side, span, k));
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
      const int64_t tile =
          find_member(a->tiles.list.row_start, a->tiles.list.col,
                      tile_row(a->side, a->shape, &a->inner, span, k), tile_col(a->side, span, k));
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
  const int64_t row = a->a.list.row[tile] % a->group_rows;
  const int32_t k = a->a.list.col[tile] / 2, log_norm = a->a.log_norm[tile];
  GLOBAL const struct word *words = a->b.list.words;
  const int32_t begin = a->b.list.word_start[k], end = a->b.list.word_start[k + 1];
  if (!a->set.slots && begin < end)
    set_expect(&a->set, row, end - begin, words[begin].number / 2, words[end - 1].number / 2);
  for (int32_t i = begin; a->set.slots && i < end; i++) {
    const struct word word = words[i];
    uint32_t groups = 0;
    int32_t b = word.first;
    for (uint32_t bits = word.bits; bits; bits &= bits - 1, b++)
      groups |= (uint32_t)(log_norm + a->b.log_norm[b] > 0) << lowest_bit(bits) / 2;
    if (groups)
      set_add_word(&a->set, row, word.number / 2, groups << word.number % 2 * (SET_WORD_BITS / 2));
  }
}

DEVICE void mark_groups(const struct mark_groups_arguments *a, int64_t block) {
  const struct block_ref ref = stored_ref(&a->c, a->c_rows, block);
  for (int32_t p = a->rows.first_part[ref.row]; p < a->rows.first_part[ref.row + 1]; p++)
    for (int32_t q = a->cols.first_part[ref.col]; q < a->cols.first_part[ref.col + 1]; q++)
      set_add(&a->set, a->rows.parts[p].span / 2, a->cols.parts[q].span / 2);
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
  const int down = within / (2 * cols), across = within % (2 * cols);
  const int64_t i = 2 * (int64_t)groups->row[group] + down / rows;
  const int64_t j = 2 * (int64_t)groups->col[group] + across / cols;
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

/* The products of one block of C. `recent` has a byte for each class of k, which keeps the counts
 * in registers. */
struct product_count {
  uint64_t recent, depth;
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
    const int32_t col = a->a.list.col[tile], k = col / 2;
    if (col % 2 != cell->row.span % 2) continue;
    const int32_t other = member_in_word(find_word(&a->b.list, k, cell->col.span), cell->col.span);
    if (other < 0 || a->a.log_norm[tile] + a->b.log_norm[other] <= 0) continue;
    GLOBAL const struct cell *x = a->a.cells + cell_row(a->shape, SIDE_A, tile, cell->row_index);
    GLOBAL const struct cell *y = a->b.cells + cell_row(a->shape, SIDE_B, other, cell->col_index);
    GLOBAL const struct part *parts = a->inner.parts + a->inner.spans[k].first_part;
    for (int q = parts_in_span(&a->inner, k) - 1; q >= 0; q--) {
      if (x[q].log_norm + y[q].log_norm <= 0 || parts[q].weight < 0) continue;
      count->recent += (uint64_t)1 << 8 * parts[q].size_class;
      count->depth += (uint64_t)parts[q].weight;
    }
    if (++count->tiles == 0xff / MOST_PARTS) settle_count(count);
  }
}

/* A block that is cut into parts is surveyed in its first cell. */
DEVICE void survey(const struct survey_arguments *a, int64_t item) {
  const struct c_cell cell = c_cell_at(&a->groups, a->shape, item);
  const bool counts =
      cell.exists && cell.row.weight >= 0 && cell.col.weight >= 0 &&
      (a->finds_pattern ? half_has(a->stored, &a->lines, cell.row.line, cell.col.line)
                        : a->groups.cells[item] >= 0);
  struct product_count count = {0, 0, {0}, 0};
  for (int64_t slice = 0; counts && slice < a->shape.slices; slice++)
    count_products(a, &cell, slice * a->shape.group_rows + cell.row.span / 2, &count);
  settle_count(&count);
  GLOBAL uint32_t *tally = a->tallies + 2 * TALLY_COUNTERS * (item & (a->copies - 1));
  bool has_products = false;
  UNROLL for (int c = 0; c < SIZE_CLASSES; c++) {
    has_products |= count.by_class[c] > 0;
    add_to_tally(tally,
                 (cell.row.size_class * SIZE_CLASSES + c) * SIZE_CLASSES + cell.col.size_class,
                 count.by_class[c]);
  }
  add_to_tally(tally, cell.row.is_large && cell.col.is_large ? TALLY_OF_LARGE : TALLY_OF_TILES,
               count.depth * (uint64_t)cell.row.weight * (uint64_t)cell.col.weight);
  if (a->finds_pattern) a->groups.cells[item] = has_products ? 0 : -1;
}

DEVICE void add_tallies(const struct add_tallies_arguments *a, int64_t counter) {
  for (int64_t other = 1; other < a->copies; other++)
    a->tallies[counter] += a->tallies[other * TALLY_COUNTERS + counter];
}

DEVICE void mark_cells(const struct mark_cells_arguments *a, int64_t item) {
  if (a->groups.cells[item] < 0) return;
  const struct c_cell cell = c_cell_at(&a->groups, a->shape, item);
  set_add(&a->set, cell.row.line, cell.col.line);
}

DEVICE void locate(const struct locate_arguments *a, int64_t item) {
  const struct c_cell cell = c_cell_at(&a->groups, a->shape, item);
  const bool is_wanted = cell.exists && !(a->skips_large && cell.row.is_large && cell.col.is_large);
  a->groups.cells[item] = is_wanted ? (int32_t)find_block(&a->c, cell.row.line, cell.col.line) : -1;
}
