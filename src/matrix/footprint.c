#include "matrix/footprint.h"

salvo_status line_set_create(struct scope *scope, int64_t count, struct line_set *set) {
  *set = (struct line_set){count, SCOPE_NEW(scope, int32_t, count),
                           SCOPE_NEW(scope, int64_t, count + 1)};
  return scope->status;
}

void line_set_lay_out(struct line_set *set, const int32_t *sizes) {
  for (int64_t line = 0; line < set->count; line++)
    set->first[line] = sizes ? sizes[set->global[line]] : 1;
  counts_to_starts(set->first, set->count);
}

int64_t line_set_find(const struct line_set *set, int32_t global) {
  int64_t line = 0;
  for (int64_t n = set->count; n > 1; n -= n / 2)
    line += set->global[line + n / 2] <= global ? n / 2 : 0;
  return line;
}

/* A bit for each line lists the lines in order, and numbers them, without a sort or a search. */
enum { WORD_BITS = 32 };

struct marks {
  uint32_t bits;
  int32_t lines_before;
};

static void mark(struct marks *words, int32_t global) {
  words[global / WORD_BITS].bits |= UINT32_C(1) << global % WORD_BITS;
}

static int32_t start_of(const struct marks *words, const struct line_set *set, int32_t global) {
  const struct marks word = words[global / WORD_BITS];
  const uint32_t earlier = word.bits & ((UINT32_C(1) << global % WORD_BITS) - 1);
  return (int32_t)set->first[word.lines_before + __builtin_popcount(earlier)];
}

static salvo_status list_lines(const struct footprint *f, struct marks *words, int64_t word_count,
                               struct scope *scope, struct line_set *set) {
  const struct axis *axis = f->distribution->axis;
  for (int64_t row = 0; f->touched & TOUCHED_ROWS && row < f->storage->rows; row++)
    if (storage_row(f->storage, row).begin < storage_row(f->storage, row).end)
      mark(words, axis[ROWS].global[row]);
  for (int64_t block = 0; f->touched & TOUCHED_COLS && block < f->storage->blocks; block++)
    mark(words, axis[COLS].global[f->storage->col[block]]);
  int32_t count = 0;
  for (struct marks *word = words; word < words + word_count; word++) {
    word->lines_before = count;
    count += __builtin_popcount(word->bits);
  }
  TRY(line_set_create(scope, count, set));
  for (int64_t word = 0, line = 0; word < word_count; word++)
    for (uint32_t bits = words[word].bits; bits; bits &= bits - 1)
      set->global[line++] = (int32_t)(word * WORD_BITS + __builtin_ctz(bits));
  line_set_lay_out(set, f->sizes);
  return SALVO_SUCCESS;
}

static void fill_starts(const struct footprint *f, const struct marks *words,
                        const struct line_set *set) {
  const struct axis *axis = f->distribution->axis;
  const struct storage *storage = f->storage;
  for (int64_t row = 0; f->touched & TOUCHED_ROWS && row < storage->rows; row++)
    f->starts[row] = start_of(words, set, axis[ROWS].global[row]);
  for (int64_t block = 0; f->touched & TOUCHED_COLS && block < storage->blocks; block++)
    f->starts[storage->rows + block] = start_of(words, set, axis[COLS].global[storage->col[block]]);
}

salvo_status footprint_find(struct footprint footprint, struct scope *scope, struct line_set *set) {
  const int which = footprint.touched == TOUCHED_ROWS ? ROWS : COLS;
  const int64_t word_count = ceil_div(footprint.distribution->axis[which].count, WORD_BITS);
  struct scope work = scope_open(scope->pool, LABEL_WORK);
  struct marks *words = SCOPE_ZEROED(&work, struct marks, word_count);
  const salvo_status status =
      words ? list_lines(&footprint, words, word_count, scope, set) : work.status;
  if (words && status == SALVO_SUCCESS && footprint.starts) fill_starts(&footprint, words, set);
  scope_close(&work);
  return status;
}
