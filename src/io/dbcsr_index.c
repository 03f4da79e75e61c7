/* Each section has a start for every block row, so a rank walks its share of those through a
 * window, and the blocks of the window's rows in pieces. */
#include "io/dbcsr_reader.h"

#include <stdlib.h>

enum { PIECE_LENGTH = 1 << 13 };

struct walk {
  struct dbcsr_reader *reader;
  struct mail *places;
  int64_t next_row_start; /* the first that no window has had, counted through all sections */
  int64_t section, before[COUNTS];
  int32_t (*counts)[COUNTS]; /* the section's */
  int64_t first_row, row;    /* of the window, and of the next block within the window */
  salvo_range blocks;        /* those of the window that are left, as the section numbers them */
  int32_t *window, *cols, *offsets;
};

/* Collective. `first` counts the integers of the section's index. */
static salvo_status read_integers(const struct walk *walk, salvo_status status, int64_t first,
                                  int32_t *values, int64_t count) {
  const struct dbcsr_reader *reader = walk->reader;
  first += walk->section * row_starts_per_section(reader) + 2 * walk->before[BLOCKS];
  return source_read(reader->source, status, reader->index_at + first * SIZEOF(int32_t), values,
                     count * SIZEOF(int32_t));
}

/* Returns the new window's length. It overlaps the next by one, to have its last row's end. */
static int64_t move_window(struct walk *walk) {
  const int64_t per_section = row_starts_per_section(walk->reader),
                left = walk->reader->row_starts.end - walk->next_row_start;
  if (walk->blocks.begin < walk->blocks.end || left == 0) return 0;
  if (walk->section < walk->next_row_start / per_section) {
    for (int which = 0; which < COUNTS; which++) walk->before[which] += (*walk->counts)[which];
    walk->section++;
    walk->counts++;
  }
  walk->first_row = walk->next_row_start % per_section;
  walk->row = 0;
  const int64_t in_section = per_section - walk->first_row,
                taken = min64(PIECE_LENGTH, min64(left, in_section));
  walk->next_row_start += taken;
  return min64(taken + 1, in_section);
}

static salvo_status check_window(struct walk *walk, int64_t length) {
  const int32_t *start = walk->window, last = start[length - 1], blocks = (*walk->counts)[BLOCKS];
  const bool ends_section = walk->first_row + length == row_starts_per_section(walk->reader);
  bool is_ordered = (walk->first_row == 0 ? start[0] == 0 : start[0] >= 0) &&
                    (ends_section ? last == blocks : last <= blocks);
  for (int64_t i = 1; i < length; i++) is_ordered &= start[i - 1] <= start[i];
  if (!is_ordered)
    return DBCSR_FAIL(walk->reader, "rank %" PRId64 "'s row starts do not rise from 0 to %d",
                      walk->section, blocks);
  walk->blocks = (salvo_range){start[0], last};
  return SALVO_SUCCESS;
}

/* The column and the offset are as the file has them. */
static salvo_status add_block(struct walk *walk, int32_t col, int32_t offset) {
  const struct dbcsr_reader *reader = walk->reader;
  while (walk->window[walk->row + 1] <= walk->blocks.begin) walk->row++;
  walk->blocks.begin++;
  const int32_t row = (int32_t)(walk->first_row + walk->row);
  if (col < 1 || col > reader->header.blocks[COLS])
    return DBCSR_FAIL(reader, "block row %d has a block in column %d of %d", row + 1, col,
                      reader->header.blocks[COLS]);
  struct place place = {row, col - 1, 0};
  const int64_t elements = place_elements(reader, place), first = llabs(offset) - 1;
  if (elements == 0) return salvo_matrix_reserve_block(reader->matrix, place.row, place.col);
  if (first < 0 || first + elements > (*walk->counts)[ELEMENTS]) return refuse_place(reader, place);
  const int64_t element = walk->before[ELEMENTS] + first;
  place.at = (reader->data_at + element * element_bytes(reader)) * (offset < 0 ? -1 : 1);
  mail_add(walk->places, (int)(element / items_per_rank(reader->comm, reader->total[ELEMENTS])),
           &place, sizeof place);
  return SALVO_SUCCESS;
}

/* Collective, but the result is this rank's. */
static salvo_status read_piece(struct walk *walk) {
  const int64_t length = move_window(walk);
  salvo_status status = read_integers(walk, SALVO_SUCCESS, walk->first_row, walk->window, length);
  if (status == SALVO_SUCCESS && length > 0) status = check_window(walk, length);
  const int64_t count = min64(PIECE_LENGTH, walk->blocks.end - walk->blocks.begin),
                first_col = row_starts_per_section(walk->reader) + walk->blocks.begin,
                first_offset = count > 0 ? first_col + (*walk->counts)[BLOCKS] : 0;
  status = read_integers(walk, status, first_col, walk->cols, count);
  TRY(read_integers(walk, status, first_offset, walk->offsets, count));
  for (int64_t i = 0; i < count; i++) TRY(add_block(walk, walk->cols[i], walk->offsets[i]));
  return SALVO_SUCCESS;
}

static salvo_status walk_index(struct walk *walk, struct scope *scope) {
  const struct dbcsr_reader *reader = walk->reader;
  walk->window = SCOPE_NEW(scope, int32_t, min64(PIECE_LENGTH + 1, row_starts_per_section(reader)));
  walk->cols = SCOPE_NEW(scope, int32_t, min64(PIECE_LENGTH, reader->total[BLOCKS]));
  walk->offsets = SCOPE_NEW(scope, int32_t, min64(PIECE_LENGTH, reader->total[BLOCKS]));
  TRY(comm_agree(reader->comm, scope->status));
  for (bool goes_on = true; goes_on;) {
    const salvo_status status = read_piece(walk);
    goes_on =
        walk->blocks.begin < walk->blocks.end || walk->next_row_start < reader->row_starts.end;
    TRY(mail_round(walk->places, status, &goes_on));
  }
  return SALVO_SUCCESS;
}

salvo_status dbcsr_read_index(struct dbcsr_reader *reader, struct mail *places) {
  struct walk walk = {.reader = reader,
                      .places = places,
                      .next_row_start = reader->row_starts.begin,
                      .section = reader->row_starts.begin / row_starts_per_section(reader),
                      .before = {reader->before[BLOCKS], reader->before[ELEMENTS]},
                      .counts = reader->counts};
  struct scope scope = scope_open(reader->scope.pool, LABEL_FILES);
  const salvo_status status = walk_index(&walk, &scope);
  scope_close(&scope);
  return status;
}
