/* Each row of C's pattern is the union of some rows of B, formed in a set of bits. */
#include "engine/cpu/pattern.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/prefetcher.h"
#include "engine/cpu/column_set.h"

/* A mark stands for neighbouring blocks in a row of B that share a log-norm and a word of the set.
 * Without a filter, that is up to 64 products. */
struct mark {
  uint64_t bits;
  int32_t word, log_norm;
};

struct marks {
  struct mark *marks;
  salvo_range *rows; /* by place in the inner dimension */
};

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

static salvo_status mark_b(const struct job *job, struct scope *scope, struct marks *marks) {
  const struct panel *panels = job->load->side[SIDE_B].panels;
  marks->marks = SCOPE_NEW(scope, struct mark, job->load->side[SIDE_B].blocks);
  marks->rows = SCOPE_NEW(scope, salvo_range, job->load->dimension[INNER].count);
  TRY(scope->status);
  for (int64_t slice = 0, first = 0; slice < job->load->slices; slice++) {
    const struct panel *panel = &panels[slice];
    salvo_range *rows = marks->rows + job->load->slice_first[slice];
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

static void add_columns_by_marks(const struct job *job, const struct marks *marks, int64_t row,
                                 struct column_set set) {
  for (int64_t slice = 0; slice < job->load->slices; slice++) {
    const struct panel *panel = &job->load->side[SIDE_A].panels[slice];
    const salvo_range *rows = marks->rows + job->load->slice_first[slice];
    for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
      enum { AHEAD = 8 };
      if (i + AHEAD < panel_block_count(panel))
        __builtin_prefetch(marks->marks + rows[panel->blocks[i + AHEAD].col].begin);
      const struct panel_block a = panel->blocks[i];
      const int32_t cutoff = filter_cutoff(job->load->thresholds[row], a.log_norm);
      const struct mark *end = marks->marks + rows[a.col].end;
      for (const struct mark *b = marks->marks + rows[a.col].begin;
           b < end && above_cutoff(b->log_norm, cutoff); b++)
        set_add(set, (uint32_t)b->word, b->bits);
    }
  }
}

static inline void raise_flag(void *flags, int32_t col) {
  ((uint8_t *)flags)[col] = 1;
}

/* For each row of B, the sets of its first `spacing` blocks, of twice as many, and so on. One of
 * them stands for most of a long run of products. */
struct prefixes {
  int64_t spacing;
  int64_t *first;     /* by place in the inner dimension: the row's first set, and then the end */
  int32_t *log_norms; /* of each set's last block */
  uint64_t *words;
};

static salvo_status find_prefixes(const struct job *job, int64_t word_count, struct scope *scope,
                                  struct prefixes *prefixes) {
  const struct workload *load = job->load;
  const int64_t spacing = max64(2 * word_count, FEWEST_BLOCKS_PER_PREFIX);
  int64_t *first = SCOPE_NEW(scope, int64_t, load->dimension[INNER].count + 1);
  TRY(scope->status);
  for (int64_t slice = 0; slice < load->slices; slice++) {
    const struct panel *b = &load->side[SIDE_B].panels[slice];
    for (int64_t k = 0; k < b->rows; k++)
      first[load->slice_first[slice] + k] = (b->row_start[k + 1] - b->row_start[k]) / spacing;
  }
  const int64_t sets = counts_to_starts(first, load->dimension[INNER].count);
  *prefixes = (struct prefixes){spacing, first, SCOPE_NEW(scope, int32_t, sets),
                                SCOPE_ZEROED(scope, uint64_t, sets * word_count)};
  TRY(scope->status);
  for (int64_t slice = 0; slice < load->slices; slice++) {
    first = prefixes->first + load->slice_first[slice];
    const struct panel *b = &load->side[SIDE_B].panels[slice];
#pragma omp parallel for schedule(static) if (panel_block_count(b) >= PARALLEL_BLOCKS)
    for (int64_t k = 0; k < b->rows; k++) {
      const struct panel_block *block = b->blocks + b->row_start[k];
      for (int64_t set = first[k]; set < first[k + 1]; set++) {
        uint64_t *words = prefixes->words + set * word_count;
        if (set > first[k]) copy_bytes(words, words - word_count, word_count * SIZEOF(uint64_t));
        for (const struct panel_block *end = block + spacing; block < end; block++)
          words[(uint32_t)block->col / WORD_BITS] |= UINT64_C(1)
                                                     << (uint32_t)block->col % WORD_BITS;
        prefixes->log_norms[set] = block[-1].log_norm;
      }
    }
  }
  return SALVO_SUCCESS;
}

/* Takes A's blocks in batches, so that what they lead to is prefetched together. */
static void add_slice_by_flags(const struct job *job, const struct prefixes *prefixes,
                               int64_t slice, uint8_t *flags, struct column_set set) {
  enum { BATCH = 16 };
  const struct panel *a_panel = &job->load->side[SIDE_A].panels[slice];
  const struct panel b = job->load->side[SIDE_B].panels[slice];
  const int64_t *first = prefixes->first + job->load->slice_first[slice];
  const int32_t threshold = job->load->thresholds[set.row];
  const struct panel_block *end = a_panel->blocks + a_panel->row_start[set.row + 1];
  for (const struct panel_block *a = a_panel->blocks + a_panel->row_start[set.row]; a < end;) {
    const int64_t count = min64(end - a, BATCH);
    const uint64_t *words[BATCH];
    const struct panel_block *rest[BATCH];
    for (int64_t i = 0; i < count; i++) {
      int64_t whole = 0;
      for (int64_t next = first[a[i].col]; next < first[a[i].col + 1]; next++)
        whole += above_cutoff(prefixes->log_norms[next], filter_cutoff(threshold, a[i].log_norm));
      words[i] = whole ? prefixes->words + (first[a[i].col] + whole - 1) * set.word_count : NULL;
      rest[i] = b.blocks + b.row_start[a[i].col] + whole * prefixes->spacing;
      for (uintptr_t byte = 0; byte <= (uintptr_t)2 * CACHE_LINE; byte += CACHE_LINE) {
        prefetch_into_l2((uintptr_t)rest[i] + byte);
        prefetch_into_l2((uintptr_t)(whole ? (const void *)words[i] : rest[i]) + byte);
      }
    }
    for (int64_t i = 0; i < count; i++, a++) {
      for (int64_t word = 0, all = words[i] ? set.word_count : 0; word < all; word++)
        set.words[word] |= words[i][word];
      visit_run(rest[i], b.blocks + b.row_start[a->col + 1], filter_cutoff(threshold, a->log_norm),
                raise_flag, flags);
    }
  }
}

/* Like add_columns_by_marks(), for a set without a summary, through a byte for each column. Under a
 * filter few blocks share a mark, and storing a byte costs less than changing a word. The flags are
 * zeros before and after. */
static void add_columns_by_flags(const struct job *job, const struct prefixes *prefixes,
                                 uint8_t *flags, struct column_set set) {
  for (int64_t slice = 0; slice < job->load->slices; slice++)
    add_slice_by_flags(job, prefixes, slice, flags, set);
  for (int64_t word = 0; word < set.word_count; word++) {
    uint64_t bits = 0;
    for (int byte = 0; byte < WORD_BITS; byte += 8) {
      uint64_t eight = 0;
      memcpy(&eight, flags + word * WORD_BITS + byte, sizeof eight);
      if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) eight = __builtin_bswap64(eight);
      /* The product gathers each byte's lowest bit in the highest byte. */
      bits |= eight * UINT64_C(0x0102040810204080) >> 56 << byte;
    }
    set.words[word] |= bits;
  }
  zero_bytes(flags, set.word_count * WORD_BITS);
}

static void add_old_blocks(const struct job *job, int64_t row, struct column_set set) {
  const struct storage *old = job->problem->c;
  const bool all_stay = job->problem->retain_sparsity || !scalar_equals(job->problem->beta, 0);
  for (salvo_range blocks = storage_row(old, row); blocks.begin < blocks.end; blocks.begin++) {
    const uint32_t col = (uint32_t)old->col[blocks.begin];
    if (all_stay || c_overlap(job->problem, job->load, row, col) != INSIDE)
      set_add(set, col / WORD_BITS, UINT64_C(1) << col % WORD_BITS);
  }
}

/* Rows are visited twice, to count and to list. Where it costs little memory, each row keeps a set
 * of its own between the visits. Otherwise each thread has one, and the rows are formed twice. */
struct sets {
  bool per_row;
  int64_t word_count, stride;
  uint64_t *words;
  bool is_of_c;             /* with C's old blocks, and only the half that it stores */
  uint8_t *flags;           /* a row of them for each thread, or NULL if marks are used */
  struct prefixes prefixes; /* with flags */
};

static struct column_set set_for(const struct sets *sets, const struct job *job, int64_t row) {
  uint64_t *words = sets->words + (sets->per_row ? row : thread_number()) * sets->stride;
  uint64_t *summary = sets->per_row ? NULL : words + sets->word_count;
  return (struct column_set){words,
                             summary,
                             summary ? summary + ceil_div(sets->word_count, WORD_BITS) : NULL,
                             sets->word_count,
                             sets->is_of_c && job->problem->c_mirror_form ? job : NULL,
                             row};
}

static bool lists_products(const struct job *job, const struct sets *sets) {
  return !(sets->is_of_c && job->problem->retain_sparsity);
}

static salvo_status make_sets(const struct job *job, struct scope *scope, struct sets *sets) {
  const int64_t rows = job->load->dimension[ROWS].count;
  const int64_t words = ceil_div(job->load->dimension[COLS].count, WORD_BITS);
  sets->per_row = rows * words <= PATTERN_WORDS_PER_BLOCK * job->load->side[SIDE_A].blocks;
  sets->word_count = words;
  sets->stride =
      sets->per_row ? words : round_up(words + 2 * ceil_div(words, WORD_BITS), CACHE_LINE / 8);
  sets->words = SCOPE_ZEROED(scope, uint64_t, sets->stride * (sets->per_row ? rows : job->threads));
  const bool uses_flags = sets->per_row && job->problem->eps > 0 && lists_products(job, sets);
  sets->flags = uses_flags ? SCOPE_ZEROED(scope, uint8_t, words * WORD_BITS * job->threads) : NULL;
  return sets->words ? scope->status : SALVO_ERROR_MEMORY;
}

static void visit_rows(const struct job *job, const struct marks *marks, const struct sets *sets,
                       struct storage *pattern) {
  const bool lists = pattern->col != NULL, forms = !lists || !sets->per_row;
#pragma omp parallel for schedule(dynamic, 8) num_threads(job->threads)
  for (int64_t row = 0; row < job->load->dimension[ROWS].count; row++) {
    const struct column_set set = set_for(sets, job, row);
    if (forms && marks->rows) add_columns_by_marks(job, marks, row, set);
    if (forms && sets->flags)
      add_columns_by_flags(job, &sets->prefixes,
                           sets->flags + thread_number() * sets->word_count * WORD_BITS, set);
    if (forms && sets->is_of_c) add_old_blocks(job, row, set);
    if (lists)
      set_read(set, pattern->col + pattern->row_start[row]);
    else
      pattern->row_start[row] = set_read(set, NULL);
  }
}

static salvo_status build(const struct job *job, struct sets sets, struct scope *scope,
                          struct storage *pattern) {
  struct marks marks = {0};
  TRY(make_sets(job, scope, &sets));
  if (lists_products(job, &sets) && !sets.flags) TRY(mark_b(job, scope, &marks));
  if (sets.flags) TRY(find_prefixes(job, sets.word_count, scope, &sets.prefixes));
  TRY(storage_begin(pattern, scope->pool, job->load->dimension[ROWS].count));
  visit_rows(job, &marks, &sets, pattern);
  TRY(storage_allocate_index(pattern));
  visit_rows(job, &marks, &sets, pattern);
  return SALVO_SUCCESS;
}

static salvo_status find(const struct job *job, struct sets sets, struct storage *pattern) {
  struct scope scratch = scope_open(job->resources->host, LABEL_WORK);
  const salvo_status status = build(job, sets, &scratch, pattern);
  scope_close(&scratch);
  return status;
}

salvo_status pattern_of_products(const struct job *job, struct storage *pattern) {
  return find(job, (struct sets){0}, pattern);
}

salvo_status pattern_find(struct job *job, struct result *result, struct scope *scope) {
  TRY(find(job, (struct sets){.is_of_c = true}, &result->new_c));
  TRY(result_begin(result, job->problem, job->load, scope));
  job->result = result->storage;
  return SALVO_SUCCESS;
}
