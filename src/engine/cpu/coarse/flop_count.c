/* A block of A meets the start of a row of B, up to its cutoff. So each row of B is walked once,
 * with a running count, and each block in A's column reads that count where its products end.
 *
 * For a symmetric C the count is a Fenwick tree over the columns. They are ordered with the even
 * tiles of the checkerboard first. A row in an even tile then stores one run of them: those from
 * the diagonal on, and those of the odd tiles before it. A row in an odd tile stores all others. */
#include "engine/cpu/coarse/flop_count.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/cpu.h"

/* A count of some blocks in a line: how many there are of each class, and the sum of their edges
 * along it. */
struct line_count {
  uint32_t blocks[SIZE_CLASSES], edges;
};

struct column_entry {
  int32_t row;
  int32_t cutoff; /* once it is in a list, the next entry with the same cutoff, or -1 */
};

/* A column of A, with the row of B that it meets. */
struct meeting {
  struct column_entry *a;
  const struct panel_block *b;
  int64_t a_count, b_count;
  int64_t size, size_class; /* of their k */
};

struct stored_run {
  int32_t begin, end;
  bool is_complement;
};

struct counting_thread {
  _Alignas(CACHE_LINE) struct tally tally;
  struct line_count *tree;       /* all zeros between rows of B */
  uint32_t *hits;                /* by column, when sparsity is retained */
  struct panel_block *sorted[2]; /* room for a row of B, if the panels are as stored */
};

static bool is_in_odd_tile(const struct job *job, int which, int64_t block) {
  return (int64_t)job->load->dimension[which].global[block] >> job->problem->c_tile_shift & 1;
}

static void order_columns(const struct flop_counter *counter) {
  const struct job *job = counter->job;
  const struct dimension *rows = &job->load->dimension[ROWS], *cols = &job->load->dimension[COLS];
  int32_t next[2] = {0, 0};
  for (int64_t col = 0; col < cols->count; col++) next[1] += !is_in_odd_tile(job, COLS, col);
  for (int64_t row = 0, col = 0; row <= rows->count; row++) {
    for (; col < cols->count && (row == rows->count || cols->global[col] < rows->global[row]);
         col++)
      counter->place_of_col[col] = next[is_in_odd_tile(job, COLS, col)]++;
    if (row == rows->count) break;
    /* A run that reaches the end is quicker to read as the complement of the rest. */
    const bool is_odd = is_in_odd_tile(job, ROWS, row);
    counter->runs[row] = next[1] == cols->count ? (struct stored_run){0, next[0], !is_odd}
                                                : (struct stored_run){next[0], next[1], is_odd};
  }
}

salvo_status flop_counter_init(struct flop_counter *counter, const struct job *job,
                               struct scope *scope) {
  const struct workload *load = job->load;
  const int64_t cols = load->dimension[COLS].count, inner = load->dimension[INNER].count;
  const bool retains = job->problem->retain_sparsity;
  const bool is_symmetric = job->problem->c_mirror_form && !retains;
  /* The trees together are to be no larger than the index of B. */
  const int threads = (int)min64(
      job->threads, is_symmetric ? load->side[SIDE_B].blocks / (3 * cols + 1) + 1 : INT32_MAX);
  *counter = (struct flop_counter){
      .job = job,
      .threads = SCOPE_ZEROED(scope, struct counting_thread, threads),
      .thread_count = threads,
      .parts = min64(job->threads, load->side[SIDE_A].most_blocks / max64(inner, 1) + 1)};
  TRY(scope->status);
  for (struct counting_thread *own = counter->threads; own < counter->threads + threads; own++) {
    own->hits = retains ? SCOPE_ZEROED(scope, uint32_t, cols) : NULL;
    own->tree = is_symmetric ? SCOPE_ZEROED(scope, struct line_count, cols + 1) : NULL;
    for (int i = 0; job->is_as_stored && i < COUNT_OF(own->sorted); i++)
      own->sorted[i] = SCOPE_NEW(scope, struct panel_block, load->side[SIDE_B].longest_row);
  }
  if (retains) return scope->status;
  counter->entries = SCOPE_NEW(scope, struct column_entry, load->side[SIDE_A].most_blocks);
  counter->cursors = SCOPE_NEW(scope, uint32_t, counter->parts * inner);
  if (!is_symmetric) return scope->status;
  counter->place_of_col = SCOPE_NEW(scope, int32_t, cols);
  counter->runs = SCOPE_NEW(scope, struct stored_run, load->dimension[ROWS].count);
  if (scope->status == SALVO_SUCCESS) order_columns(counter);
  return scope->status;
}

/* A count of -1 takes a block away, as the sums wrap around. */
static inline void count_block(struct line_count *count, const struct dimension *line, int32_t i,
                               uint32_t times) {
  count->blocks[line->size_class[i]] += times;
  count->edges += times * (uint32_t)line->size[i];
}

static inline void add_count(struct line_count *to, const struct line_count *from, bool subtracts) {
  for (int n = 0; n < SIZE_CLASSES; n++)
    to->blocks[n] += subtracts ? 0 - from->blocks[n] : from->blocks[n];
  to->edges += subtracts ? 0 - from->edges : from->edges;
}

static inline void add_to_tally(const struct job *job, struct tally *tally, int64_t row,
                                const struct meeting *meeting, const struct line_count *met) {
  const struct dimension *rows = &job->load->dimension[ROWS];
  int64_t *products = tally->products[rows->size_class[row]][meeting->size_class];
  for (int n = 0; n < SIZE_CLASSES; n++) products[n] += met->blocks[n];
  tally->flop[job->resources->cpu->own] +=
      2 * (int64_t)met->edges * rows->size[row] * meeting->size;
}

/* ---- By columns of A ---- */

/* Afterwards the last part's cursors are the columns' ends. All threads call it. */
static void sort_by_columns(const struct flop_counter *counter, const struct panel *a,
                            int64_t columns) {
  const int32_t *thresholds = counter->job->load->thresholds;
#pragma omp for schedule(static)
  for (int64_t part = 0; part < counter->parts; part++) {
    const salvo_range rows = even_share(a->rows, counter->parts, part);
    uint32_t *counts = counter->cursors + part * columns;
    zero_bytes(counts, columns * SIZEOF(uint32_t));
    for (int64_t i = a->row_start[rows.begin], end = a->row_start[rows.end]; i < end; i++)
      counts[a->blocks[i].col]++;
  }
#pragma omp single
  for (int64_t k = 0, total = 0; k < columns; k++)
    for (int64_t part = 0; part < counter->parts; part++) {
      uint32_t *cursor = &counter->cursors[part * columns + k];
      total += *cursor;
      *cursor = (uint32_t)total - *cursor;
    }
#pragma omp for schedule(static)
  for (int64_t part = 0; part < counter->parts; part++) {
    uint32_t *cursors = counter->cursors + part * columns;
    for (salvo_range rows = even_share(a->rows, counter->parts, part); rows.begin < rows.end;
         rows.begin++)
      for (int64_t i = a->row_start[rows.begin], end = a->row_start[rows.begin + 1]; i < end; i++)
        counter->entries[cursors[a->blocks[i].col]++] = (struct column_entry){
            (int32_t)rows.begin, filter_cutoff(thresholds[rows.begin], a->blocks[i].log_norm)};
  }
}

/* Lists of the entries whose cutoffs lie in a window: list i has the cutoff top - i. */
enum { WINDOW = 512 };

struct lists {
  int32_t top, count;
  int32_t first[WINDOW];
};

/* For blocks of B with log-norms from `top` down to `bottom`. Entries above the window meet none of
 * them, and join its first list, which is read before any block is counted. Those below it move to
 * the front, for a later window. Returns their number. */
static int64_t list_entries(struct lists *lists, struct column_entry *entries, int64_t count,
                            int32_t top, int32_t bottom) {
  lists->top = top;
  lists->count = (int32_t)min64(top - bottom + 2, WINDOW);
  memset(lists->first, -1, (size_t)lists->count * sizeof *lists->first);
  int64_t later = 0;
  for (int64_t i = 0; top - bottom + 2 > WINDOW && i < count; i++) {
    const struct column_entry entry = entries[i];
    if (top - entry.cutoff < WINDOW) continue;
    entries[i] = entries[later];
    entries[later++] = entry;
  }
  for (int64_t i = later; i < count; i++) {
    int32_t *first = &lists->first[min64(max64(top - entries[i].cutoff, 0), lists->count - 1)];
    entries[i].cutoff = *first;
    *first = (int32_t)i;
  }
  return later;
}

static inline void count_in_tree(const struct flop_counter *counter, struct line_count *tree,
                                 int32_t col, uint32_t times) {
  const struct dimension *cols = &counter->job->load->dimension[COLS];
  for (int64_t node = counter->place_of_col[col] + 1; node <= cols->count; node += node & -node)
    count_block(&tree[node], cols, col, times);
}

static inline struct line_count stored_part(struct stored_run run, const struct line_count *tree,
                                            const struct line_count *all) {
  struct line_count part = run.is_complement ? *all : (struct line_count){{0}, 0};
  for (; run.end > run.begin; run.end &= run.end - 1)
    add_count(&part, &tree[run.end], run.is_complement);
  for (; run.begin > run.end; run.begin &= run.begin - 1)
    add_count(&part, &tree[run.begin], !run.is_complement);
  return part;
}

static salvo_range log_norm_range(const struct panel_block *b, int64_t count) {
  salvo_range range = {LOG_NORM_OF_NONFINITE, LOG_NORM_OF_NO_BLOCK};
  for (int64_t i = 0; i < count; i++)
    range = (salvo_range){min64(range.begin, b[i].log_norm), max64(range.end, b[i].log_norm + 1)};
  return range;
}

/* For a general C, histograms of the column's cutoffs and of the row's log-norms tell all. */
static void count_by_histograms(const struct job *job, struct tally *tally, struct meeting meeting,
                                salvo_range range) {
  const struct dimension *rows = &job->load->dimension[ROWS], *cols = &job->load->dimension[COLS];
  const int64_t levels = range.end - range.begin, top = range.end - 1;
  /* The blocks of A at a level meet those of B at all earlier ones. */
  struct line_count of_a[WINDOW + 1], of_b[WINDOW + 1], met = {{0}, 0};
  for (int64_t level = 0; level <= levels; level++) of_a[level] = of_b[level] = met;
  for (const struct panel_block *b = meeting.b; b < meeting.b + meeting.b_count; b++)
    count_block(&of_b[top - b->log_norm], cols, b->col, 1);
  for (const struct column_entry *a = meeting.a; a < meeting.a + meeting.a_count; a++)
    count_block(&of_a[min64(max64(top - a->cutoff, 0), levels)], rows, a->row, 1);
  for (int64_t level = 1; level <= levels; level++) {
    add_count(&met, &of_b[level - 1], false);
    for (int m = 0; m < SIZE_CLASSES; m++)
      for (int n = 0, all = of_a[level].blocks[m] ? SIZE_CLASSES : 0; n < all; n++)
        tally->products[m][meeting.size_class][n] += (int64_t)of_a[level].blocks[m] * met.blocks[n];
    tally->flop[job->resources->cpu->own] += 2 * meeting.size * of_a[level].edges * met.edges;
  }
}

/* A radix sort by falling log-norm, which mostly takes one pass. */
static const struct panel_block *sort_row(const struct counting_thread *own,
                                          const struct panel_block *from, int64_t count,
                                          salvo_range range) {
  enum { DIGIT_BITS = 9, LAST_DIGIT = (1 << DIGIT_BITS) - 1 };
  const int64_t top = range.end - 1, bottom = range.begin;
  for (int shift = 0; (top - bottom) >> shift > 0; shift += DIGIT_BITS) {
    struct panel_block *to = own->sorted[from == own->sorted[0]];
    int64_t start[LAST_DIGIT + 2];
    const int64_t digits = min64((top - bottom) >> shift, LAST_DIGIT) + 1;
    zero_bytes(start, digits * SIZEOF(int64_t));
    for (int64_t i = 0; i < count; i++) start[(top - from[i].log_norm) >> shift & LAST_DIGIT]++;
    counts_to_starts(start, digits);
    for (int64_t i = 0; i < count; i++)
      to[start[(top - from[i].log_norm) >> shift & LAST_DIGIT]++] = from[i];
    from = to;
  }
  return from;
}

static void count_by_lists(const struct flop_counter *counter, struct counting_thread *own,
                           struct meeting meeting) {
  const struct job *job = counter->job;
  const struct dimension *cols = &job->load->dimension[COLS];
  struct column_entry *entries = meeting.a;
  const struct panel_block *b = meeting.b;
  const int64_t blocks = meeting.b_count;
  struct line_count all = {{0}, 0};
  int64_t counted = 0;
  for (int64_t left = meeting.a_count; left > 0;) {
    struct lists lists;
    left = list_entries(&lists, entries, left, b[min64(counted, blocks - 1)].log_norm,
                        b[blocks - 1].log_norm);
    for (int32_t list = 0; list < lists.count; list++) {
      if (lists.first[list] < 0 && left == 0) continue;
      for (; counted < blocks && above_cutoff(b[counted].log_norm, lists.top - list); counted++) {
        count_block(&all, cols, b[counted].col, 1);
        if (own->tree) count_in_tree(counter, own->tree, b[counted].col, 1);
      }
      for (int32_t i = lists.first[list]; i >= 0; i = entries[i].cutoff) {
        const int32_t row = entries[i].row;
        const struct line_count met =
            own->tree ? stored_part(counter->runs[row], own->tree, &all) : all;
        add_to_tally(job, &own->tally, row, &meeting, &met);
      }
    }
  }
  if (own->tree && counted > cols->count / 16)
    zero_bytes(own->tree, (cols->count + 1) * SIZEOF(struct line_count));
  else
    for (int64_t j = 0; own->tree && j < counted; j++)
      count_in_tree(counter, own->tree, b[j].col, UINT32_MAX);
}

static void count_column(const struct flop_counter *counter, struct counting_thread *own,
                         int64_t slice, int64_t k) {
  const struct job *job = counter->job;
  const struct panel *b = &job->load->side[SIDE_B].panels[slice];
  const struct dimension inner = slice_dimension(job->load, slice);
  const uint32_t *ends = counter->cursors + (counter->parts - 1) * inner.count;
  const uint32_t first = k > 0 ? ends[k - 1] : 0;
  struct meeting meeting = {counter->entries + first,
                            b->blocks + b->row_start[k],
                            ends[k] - first,
                            b->row_start[k + 1] - b->row_start[k],
                            inner.size[k],
                            inner.size_class[k]};
  if (meeting.a_count == 0 || meeting.b_count == 0) return;
  const salvo_range range = log_norm_range(meeting.b, meeting.b_count);
  if (!own->tree && range.end - range.begin <= min64(meeting.b_count, WINDOW)) {
    count_by_histograms(job, &own->tally, meeting, range);
    return;
  }
  if (job->is_as_stored) meeting.b = sort_row(own, meeting.b, meeting.b_count, range);
  count_by_lists(counter, own, meeting);
}

/* ---- One by one, for a C that may lack any block ---- */

static inline void count_hit(void *hits, int32_t col) {
  ((uint32_t *)hits)[col]++;
}

static void count_row(const struct job *job, struct counting_thread *own, int64_t slice,
                      int64_t row) {
  const struct panel *a = &job->load->side[SIDE_A].panels[slice];
  const struct panel *b = &job->load->side[SIDE_B].panels[slice];
  const struct dimension inner = slice_dimension(job->load, slice);
  const struct dimension *cols = &job->load->dimension[COLS];
  const salvo_range blocks = storage_row(job->result, row);
  const int32_t *col = job->result->col;
  const struct panel_block *row_end = a->blocks + a->row_start[row + 1];
  for (const struct panel_block *run = a->blocks + a->row_start[row], *end = run; run < row_end;
       run = end) {
    while (end < row_end && inner.size[end->col] == inner.size[run->col]) end++;
    /* Columns that the row lacks collect hits too, so those that it has are cleared first. */
    for (int64_t block = blocks.begin; block < blocks.end; block++) own->hits[col[block]] = 0;
    for (const struct panel_block *next = run; next < end; next++)
      visit_run(b->blocks + b->row_start[next->col], b->blocks + b->row_start[next->col + 1],
                filter_cutoff(job->load->thresholds[row], next->log_norm), count_hit, own->hits);
    int64_t *products =
        own->tally.products[job->load->dimension[ROWS].size_class[row]][inner.size_class[run->col]];
    int64_t columns = 0;
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
      products[cols->size_class[col[block]]] += own->hits[col[block]];
      columns += (int64_t)own->hits[col[block]] * cols->size[col[block]];
    }
    own->tally.flop[job->resources->cpu->own] +=
        2 * columns * job->load->dimension[ROWS].size[row] * inner.size[run->col];
  }
}

void flop_counter_add(const struct flop_counter *counter, int64_t slice, struct tally *tally) {
  const struct job *job = counter->job;
  const struct panel *a = &job->load->side[SIDE_A].panels[slice];
  const bool retains = job->problem->retain_sparsity;
  const int64_t lines = retains ? a->rows : slice_dimension(job->load, slice).count;
#pragma omp parallel num_threads(counter->thread_count) if (panel_block_count(a) >= PARALLEL_BLOCKS)
  {
    struct counting_thread *own = &counter->threads[thread_number()];
    own->tally = (struct tally){0};
    if (!retains) sort_by_columns(counter, a, lines);
#pragma omp for schedule(dynamic, 8) nowait
    for (int64_t line = 0; line < lines; line++) {
      if (retains)
        count_row(job, own, slice, line);
      else
        count_column(counter, own, slice, line);
    }
#pragma omp critical(salvo_flop_count)
    tally_add(tally, &own->tally);
  }
}
