/* Each row of C's pattern is the union of some rows of B, formed in a set of bits. */
#include "multiply/pattern.h"

#include "base/threads.h"
#include "base/tuning.h"

enum { WORD_BITS = 64 };

/* Neighbouring blocks of a row of B that share a level and a word of the set. Without a filter, one
 * mark so stands for up to 64 products. */
struct mark {
  uint64_t bits;
  int32_t word, log_norm;
};

struct marks {
  struct mark *marks;
  salvo_range *rows; /* by place in slices.member */
};

/* In a sparse product, `summary` has a bit for each word that is not zero, and `outline` for each
 * such word of the summary, so that reading a set out takes time in proportion to its members.
 * Otherwise both are NULL. */
struct column_set {
  uint64_t *words, *summary, *outline;
  int64_t word_count;
  const struct request *symmetric; /* NULL unless C has a symmetry */
  int64_t row;
};

static inline void set_add(struct column_set set, uint32_t word, uint64_t bits) {
  set.words[word] |= bits;
  if (!set.summary) return;
  const uint32_t group = word / WORD_BITS;
  if (!set.summary[group]) set.outline[group / WORD_BITS] |= UINT64_C(1) << group % WORD_BITS;
  set.summary[group] |= UINT64_C(1) << word % WORD_BITS;
}

/* Leaves the columns whose blocks a symmetric C stores. */
static uint64_t keep_stored(const struct request *request, int64_t row, int64_t word,
                            uint64_t bits) {
  const int32_t i = request->outer[ROWS].global[row];
  const int32_t *cols = request->outer[COLS].global + word * WORD_BITS;
  const int first = __builtin_ctzll(bits), last = WORD_BITS - 1 - __builtin_clzll(bits);
  if (columns_are_stored_alike(request, row, word * WORD_BITS + first, word * WORD_BITS + last))
    return matrix_stores(request->c, i, cols[first]) ? bits : 0;
  for (int bit = first; bit <= last; bit++)
    bits &= ~((uint64_t)!matrix_stores(request->c, i, cols[bit]) << bit);
  return bits;
}

/* The compiler's is a call, on x86 processors in general. */
static inline int64_t count_bits(uint64_t bits) {
  const uint64_t pairs = bits - (bits >> 1 & UINT64_MAX / 3);
  const uint64_t nibbles = (pairs & UINT64_MAX / 5) + (pairs >> 2 & UINT64_MAX / 5);
  return (int64_t)(((nibbles + (nibbles >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >> 56);
}

static inline int take_lowest(uint64_t *bits) {
  const int lowest = __builtin_ctzll(*bits);
  *bits &= *bits - 1;
  return lowest;
}

static inline int64_t read_word(const struct column_set *set, int64_t word, int32_t *cols) {
  uint64_t bits = set->words[word];
  if (bits && set->symmetric) bits = keep_stored(set->symmetric, set->row, word, bits);
  int64_t count = 0;
  if (!cols) return count_bits(bits);
  while (bits) cols[count++] = (int32_t)(word * WORD_BITS + take_lowest(&bits));
  return count;
}

/* Returns the set's size, and lists it in ascending order unless `cols` is NULL. A set with a
 * summary is emptied for the next row. */
static int64_t set_read(struct column_set set, int32_t *cols) {
  int64_t count = 0;
  for (int64_t word = 0; !set.summary && word < set.word_count; word++)
    count += read_word(&set, word, cols ? cols + count : NULL);
  for (int64_t part = 0; set.summary && part * WORD_BITS * WORD_BITS < set.word_count; part++)
    while (set.outline[part]) {
      const int64_t group = part * WORD_BITS + take_lowest(&set.outline[part]);
      for (uint64_t used = set.summary[group]; used;) {
        const int64_t word = group * WORD_BITS + take_lowest(&used);
        count += read_word(&set, word, cols ? cols + count : NULL);
        set.words[word] = 0;
      }
      set.summary[group] = 0;
    }
  return count;
}

static int64_t write_marks(const struct panel_block *blocks, int64_t count, struct mark *marks) {
  int64_t length = 0;
  for (int64_t i = 0; i < count; i++) {
    const struct mark mark = {UINT64_C(1) << blocks[i].col % WORD_BITS, blocks[i].col / WORD_BITS,
                              blocks[i].log_norm};
    if (length > 0 && marks[length - 1].word == mark.word &&
        marks[length - 1].log_norm == mark.log_norm)
      marks[length - 1].bits |= mark.bits;
    else
      marks[length++] = mark;
  }
  return length;
}

static salvo_status mark_b(const struct plan *plan, struct scope *scope, struct marks *marks) {
  const struct panel *panels = plan->operands[SIDE_B].panels;
  marks->marks = SCOPE_NEW(scope, struct mark, plan->operands[SIDE_B].blocks);
  marks->rows = SCOPE_NEW(scope, salvo_range, plan->request.inner->count);
  TRY(scope->status);
  for (int64_t slice = 0, first = 0; slice < plan->slices.count; slice++) {
    const struct panel *panel = &panels[slice];
    salvo_range *rows = marks->rows + plan->slices.first[slice];
#pragma omp parallel for schedule(static) if (panel_block_count(panel) >= PARALLEL_BLOCKS)
    for (int64_t k = 0; k < panel->rows; k++) {
      const int64_t begin = panel->row_start[k], count = panel->row_start[k + 1] - begin;
      rows[k].begin = first + begin;
      rows[k].end =
          rows[k].begin + write_marks(panel->blocks + begin, count, marks->marks + rows[k].begin);
    }
    first += panel_block_count(panel);
  }
  return SALVO_SUCCESS;
}

static void add_products(const struct plan *plan, const struct marks *marks, int64_t row,
                         struct column_set set) {
  for (int64_t slice = 0; slice < plan->slices.count; slice++) {
    const struct panel *panel = &plan->operands[SIDE_A].panels[slice];
    const salvo_range *rows = marks->rows + plan->slices.first[slice];
    for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
      enum { AHEAD = 8 };
      if (i + AHEAD < panel_block_count(panel))
        __builtin_prefetch(marks->marks + rows[panel->blocks[i + AHEAD].col].begin);
      const struct panel_block a = panel->blocks[i];
      const int32_t cutoff = plan->load.floors[row] - a.log_norm;
      const struct mark *end = marks->marks + rows[a.col].end;
      for (const struct mark *b = marks->marks + rows[a.col].begin; b < end && b->log_norm > cutoff;
           b++)
        set_add(set, (uint32_t)b->word, b->bits);
    }
  }
}

static inline void raise_flag(void *flags, int32_t col) {
  ((uint8_t *)flags)[col] = 1;
}

/* Whether some block in A's row fills the row of C by itself. */
static bool row_is_full(const struct plan *plan, int64_t row) {
  const struct operand *b = &plan->operands[SIDE_B];
  const int64_t columns = plan->request.outer[COLS].local_count;
  for (int64_t slice = 0; b->longest_row == columns && slice < plan->slices.count; slice++) {
    const struct panel *a = &plan->operands[SIDE_A].panels[slice];
    for (uint32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++)
      if (meets_full_row(a->blocks[i], plan->load.floors[row], &b->panels[slice], columns,
                         columns - 1))
        return true;
  }
  return false;
}

/* Like add_products(), for an empty set without a summary, through a byte for each column. Under a
 * filter few blocks share a mark, and storing a byte costs less than changing a word. The flags are
 * zeros before and after. */
static void add_products_by_flags(const struct plan *plan, uint8_t *flags, int64_t row,
                                  struct column_set set) {
  const bool is_full = row_is_full(plan, row);
  if (is_full) memset(flags, 1, (size_t)plan->request.outer[COLS].local_count);
  for (int64_t slice = 0; !is_full && slice < plan->slices.count; slice++) {
    const struct panel *a = &plan->operands[SIDE_A].panels[slice];
    visit_products(a->blocks + a->row_start[row], a->blocks + a->row_start[row + 1],
                   plan->load.floors[row], plan->operands[SIDE_B].panels[slice], raise_flag, flags);
  }
  for (int64_t word = 0; word < set.word_count; word++) {
    uint64_t bits = 0;
    for (int byte = 0; byte < WORD_BITS; byte += 8) {
      uint64_t eight = 0;
      memcpy(&eight, flags + word * WORD_BITS + byte, sizeof eight);
      if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) eight = __builtin_bswap64(eight);
      /* The product gathers each byte's lowest bit in the highest byte. */
      bits |= eight * UINT64_C(0x0102040810204080) >> 56 << byte;
    }
    set.words[word] = bits;
  }
  zero_bytes(flags, set.word_count * WORD_BITS);
}

static void add_old_blocks(const struct request *request, int64_t row, struct column_set set) {
  const struct storage *old = &request->c->storage;
  const bool all_stay = request->retain_sparsity || !scalar_equals(request->beta, 0);
  for (salvo_range blocks = storage_row(old, row); blocks.begin < blocks.end; blocks.begin++) {
    const uint32_t col = (uint32_t)old->col[blocks.begin];
    if (all_stay || window_overlap(request, row, col) != INSIDE)
      set_add(set, col / WORD_BITS, UINT64_C(1) << col % WORD_BITS);
  }
}

/* Rows are visited twice, to count and to list. Where it costs little memory, each row keeps a set
 * of its own between the visits. Otherwise each thread has one, and the rows are formed twice. */
struct sets {
  bool per_row;
  int64_t word_count, stride;
  uint64_t *words;
  uint8_t *flags; /* for each thread, if they are used instead of marks */
};

static struct column_set set_for(const struct sets *sets, const struct request *request,
                                 int64_t row) {
  uint64_t *words = sets->words + (sets->per_row ? row : thread_number()) * sets->stride;
  uint64_t *summary = sets->per_row ? NULL : words + sets->word_count;
  return (struct column_set){words,
                             summary,
                             summary ? summary + ceil_div(sets->word_count, WORD_BITS) : NULL,
                             sets->word_count,
                             request->c->symmetry == SALVO_GENERAL ? NULL : request,
                             row};
}

static salvo_status make_sets(const struct plan *plan, struct scope *scope, struct sets *sets) {
  const int64_t rows = plan->request.outer[ROWS].local_count;
  const int64_t words = ceil_div(plan->request.outer[COLS].local_count, WORD_BITS);
  sets->per_row = rows * words <= PATTERN_WORDS_PER_BLOCK * plan->operands[SIDE_A].blocks;
  sets->word_count = words;
  sets->stride =
      sets->per_row ? words : round_up(words + 2 * ceil_div(words, WORD_BITS), CACHE_LINE / 8);
  sets->words =
      SCOPE_ZEROED(scope, uint64_t, sets->stride * (sets->per_row ? rows : plan->threads));
  const bool uses_flags = sets->per_row && plan->request.eps > 0 && !plan->request.retain_sparsity;
  sets->flags = uses_flags ? SCOPE_ZEROED(scope, uint8_t, words * WORD_BITS * plan->threads) : NULL;
  return sets->words ? scope->status : SALVO_ERROR_MEMORY;
}

static void visit_rows(struct plan *plan, const struct marks *marks, const struct sets *sets) {
  const struct request *request = &plan->request;
  struct storage *grown = &plan->grown;
  const bool lists = grown->col != NULL, forms = !lists || !sets->per_row;
#pragma omp parallel for schedule(dynamic, 8) num_threads(plan->threads)
  for (int64_t row = 0; row < request->outer[ROWS].local_count; row++) {
    const struct column_set set = set_for(sets, request, row);
    if (forms && marks->rows) add_products(plan, marks, row, set);
    if (forms && sets->flags)
      add_products_by_flags(plan, sets->flags + thread_number() * sets->word_count * WORD_BITS, row,
                            set);
    if (forms) add_old_blocks(request, row, set);
    if (lists)
      set_read(set, grown->col + grown->row_start[row]);
    else
      grown->row_start[row] = set_read(set, NULL);
  }
}

static salvo_status build(struct plan *plan, struct scope *scope) {
  const salvo_distribution *distribution = plan->request.c->distribution;
  struct sets sets;
  struct marks marks = {0}; /* none with flags, or when sparsity is retained */
  TRY(make_sets(plan, scope, &sets));
  if (!plan->request.retain_sparsity && !sets.flags) TRY(mark_b(plan, scope, &marks));
  TRY(storage_begin(&plan->grown, distribution));
  visit_rows(plan, &marks, &sets);
  TRY(storage_allocate_index(&plan->grown, distribution));
  visit_rows(plan, &marks, &sets);
  return SALVO_SUCCESS;
}

salvo_status pattern_build(struct plan *plan) {
  struct scope scope = scope_open(plan->scope.pool, LABEL_WORK);
  const salvo_status status = build(plan, &scope);
  scope_close(&scope);
  return status;
}
