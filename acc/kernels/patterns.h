/* The patterns of sums and of filtered storages. */

DEVICE struct block_ref stored_ref(const struct storage_arrays *x, int64_t rows, int64_t block) {
  const struct block_ref ref = {
      (int32_t)row_of_block(x, rows, block), x->col[block], 0, 0, 0, HOME_STORED, x->offset[block]};
  return ref;
}

DEVICE bool half_has(struct half_rule stored, const struct axis_lines *lines, int64_t row,
                     int64_t col) {
  return !stored.is_symmetric ||
         checkerboard_has((int)stored.tile_shift, lines->rows[row].global_number,
                          lines->cols[col].global_number);
}

DEVICE bool has_image(struct listing_rule listing, int64_t row, int64_t col) {
  return listing.mirror_form && (row != col || listing.mirrors_diagonal);
}

DEVICE void mark_block(const struct mark_blocks_arguments *a, struct block_ref ref) {
  const struct line row = a->lines.rows[ref.row], col = a->lines.cols[ref.col];
  if (a->skips_inside && overlap_of(a->row_limit, row.first, row.size) == INSIDE &&
      overlap_of(a->col_limit, col.first, col.size) == INSIDE)
    return;
  if (a->intersects && find_block(&a->other, ref.row, ref.col) < 0) return;
  if (half_has(a->stored, &a->lines, ref.row, ref.col)) set_add(&a->set, ref.row, ref.col);
}

DEVICE void mark_blocks(const struct mark_blocks_arguments *a, int64_t block) {
  const struct block_ref ref = stored_ref(&a->from, a->from_rows, block);
  mark_block(a, ref_in_form(ref, (int)a->listing.form));
  if (has_image(a->listing, ref.row, ref.col))
    mark_block(a, ref_in_form(ref, (int)(a->listing.form ^ a->listing.mirror_form)));
}

DEVICE void mark_diagonal(const struct mark_diagonal_arguments *a, int64_t row) {
  const int32_t wanted = a->lines.rows[row].global_number;
  for (int64_t begin = 0, end = a->cols; begin < end;) {
    const int64_t middle = (begin + end) / 2;
    const int32_t found = a->lines.cols[middle].global_number;
    if (found == wanted) set_add(&a->set, row, (int32_t)middle);
    if (found <= wanted) begin = middle + 1;
    if (found >= wanted) end = middle;
  }
}

DEVICE void count_diagonal(const struct count_diagonal_arguments *a, int64_t row) {
  const double size = a->lines.rows[row].size;
  const bool has_block = find_diagonal(&a->x, &a->lines, row) >= 0;
  a->results[row] = has_block ? result_of(1, size * size) : result_of(0, 0);
}

/* ---- Dropping blocks ---- */

DEVICE void choose_kept(const struct choose_kept_arguments *a, int64_t block) {
  struct prefix kept = {0, 0};
  if (block < a->count - 1 && !norm_is_below(a->norms[block], a->eps))
    kept.first = 1, kept.second = a->x.offset[block + 1] - a->x.offset[block];
  a->kept[block] = kept;
}

DEVICE void gather_kept(const struct gather_kept_arguments *a, int64_t item) {
  const int64_t block = item / a->team, begin = a->kept[block].second * a->words_each;
  const int64_t end = min64(a->kept[block + 1].second * a->words_each, a->window.end);
  GLOBAL const int32_t *from =
      (GLOBAL const int32_t *)a->x.values + a->x.offset[block] * a->words_each;
  for (int64_t to = max64(begin, a->window.begin) + item % a->team; to < end; to += a->team)
    a->buffer[to - a->window.begin] = from[to - begin];
}

/* An item stands for a row and for a block. */
DEVICE void index_kept(const struct index_kept_arguments *a, int64_t item) {
  if (item <= a->rows) a->to.row_start[item] = a->kept[a->x.row_start[item]].first;
  if (item > a->blocks) return;
  const struct prefix kept = a->kept[item];
  if (item < a->blocks && a->kept[item + 1].first == kept.first) return;
  a->to.offset[kept.first] = kept.second;
  if (item < a->blocks) a->to.col[kept.first] = a->x.col[item];
}
