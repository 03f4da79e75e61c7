/* Searches in indices. */

/* The last i < n for which starts[i stride] <= value. */
DEVICE int64_t interval_of(GLOBAL const int64_t *starts, int stride, int64_t n, int64_t value) {
  int64_t low = 0;
  while (n > 1) {
    const int64_t step = n / 2;
    low += starts[(low + step) * stride] <= value ? step : 0;
    n -= step;
  }
  return low;
}

/* The first place from `begin` to `end` whose column is at least `wanted`, or `end`. */
DEVICE int64_t seek(GLOBAL const int32_t *col, int64_t begin, int64_t end, int64_t wanted) {
  while (begin < end) {
    const int64_t middle = (begin + end) / 2;
    if (col[middle] < wanted)
      begin = middle + 1;
    else
      end = middle;
  }
  return begin;
}

/* A member's number, or -1. */
DEVICE int64_t find_member(GLOBAL const int64_t *row_start, GLOBAL const int32_t *col, int64_t row,
                           int64_t wanted) {
  if (!row_start) return -1;
  const int64_t end = row_start[row + 1], found = seek(col, row_start[row], end, wanted);
  return found < end && col[found] == wanted ? found : -1;
}

DEVICE int64_t find_block(const struct storage_arrays *x, int64_t row, int64_t col) {
  return find_member(x->row_start, x->col, row, col);
}

DEVICE int64_t row_of_block(const struct storage_arrays *x, int64_t rows, int64_t block) {
  return interval_of(x->row_start, 1, rows, block);
}

/* The number of a row's diagonal block, or -1. */
DEVICE int64_t find_diagonal(const struct storage_arrays *x, const struct axis_lines *lines,
                             int64_t row) {
  if (!x->row_start) return -1;
  const int32_t wanted = lines->rows[row].global_number;
  for (int64_t begin = x->row_start[row], end = x->row_start[row + 1]; begin < end;) {
    const int64_t middle = (begin + end) / 2;
    const int32_t found = lines->cols[x->col[middle]].global_number;
    if (found == wanted) return middle;
    if (found < wanted)
      begin = middle + 1;
    else
      end = middle;
  }
  return -1;
}

DEVICE int lowest_bit(uint32_t bits) {
  return count_ones((bits & (0 - bits)) - 1);
}

/* The word of a row that would hold this column. It has no bits if there is none. */
DEVICE struct word find_word(const struct list_arrays *list, int64_t row, int32_t col) {
  const struct word none = {0, 0, 0};
  const int32_t number = col / SET_WORD_BITS;
  int32_t begin = list->word_start[row], end = list->word_start[row + 1];
  if (begin == end || number < list->words[begin].number) return none;
  /* Numbers rise by one at least, so in a row without gaps the first guess is right. */
  end = (int32_t)min64(end, (int64_t)begin + number - list->words[begin].number + 1);
  for (int32_t guess = end - 1; begin < end; guess = begin + (end - begin) / 2) {
    const struct word word = list->words[guess];
    if (word.number == number) return word;
    if (word.number < number)
      begin = guess + 1;
    else
      end = guess;
  }
  return none;
}

/* The number of the member in this column, or -1. */
DEVICE int32_t member_in_word(struct word word, int32_t col) {
  const uint32_t bit = (uint32_t)1 << col % SET_WORD_BITS;
  return word.bits & bit ? word.first + count_ones(word.bits & (bit - 1)) : -1;
}

/* ---- In tilings ---- */

DEVICE int parts_in_span(const struct tiling_arrays *tiling, int64_t span) {
  return tiling->spans[span + 1].first_part - tiling->spans[span].first_part;
}

/* The positions that its parts take. */
DEVICE int span_length(const struct tiling_arrays *tiling, int64_t span) {
  if (parts_in_span(tiling, span) == 0) return 0;
  GLOBAL const struct part *last = &tiling->parts[tiling->spans[span + 1].first_part - 1];
  return last->position + last->length;
}

/* What a row or a column of a group of C's tiles is in C's blocks. */
struct spot {
  int32_t cell; /* along that axis of the group's cells; negative for padding */
  int32_t within, size;
};

/* `first_cell` is that of the span's first part. */
DEVICE struct spot spot_at(const struct tiling_arrays *tiling, int64_t span, int first_cell,
                           int position) {
  struct spot spot = {-1, 0, 0};
  if (position >= span_length(tiling, span)) return spot;
  const int index = tiling->spans[span].part_at[position];
  const struct part part = tiling->parts[tiling->spans[span].first_part + index];
  spot.cell = first_cell + index;
  spot.within = part.within + position - part.position;
  spot.size = part.size;
  return spot;
}

/* The same for a position in one of a group's rows of tiles, or in one of its columns. */
DEVICE struct spot row_spot(const struct multiply_arguments *m, int64_t group, int which,
                            int position) {
  return spot_at(&m->groups.rows, ((int64_t)m->groups.row[group] << m->shape.group_shift) + which,
                 which * (int)m->shape.parts[SIDE_A], position);
}

DEVICE struct spot col_spot(const struct multiply_arguments *m, int64_t group, int which,
                            int position) {
  return spot_at(&m->groups.cols, ((int64_t)m->groups.col[group] << m->shape.group_shift) + which,
                 which * (int)m->shape.parts[SIDE_B], position);
}

/* The tiles of A that one layer of a multiplication takes for a row of groups. */
DEVICE struct limit layer_tiles(const struct multiply_arguments *m, int64_t group_row,
                                int64_t layer) {
  GLOBAL const int64_t *start = m->a.list.row_start + m->slice * m->shape.group_rows + group_row;
  struct limit tiles = {start[0], start[1]};
  if (m->layers == 1) return tiles;
  tiles.begin =
      seek(m->a.list.col, tiles.begin, tiles.end,
           layer_start(m->start.span, m->end_span, m->layers, layer) << m->shape.group_shift);
  tiles.end =
      seek(m->a.list.col, tiles.begin, tiles.end,
           layer_start(m->start.span, m->end_span, m->layers, layer + 1) << m->shape.group_shift);
  return tiles;
}
