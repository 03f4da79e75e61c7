#include "engine/cpu/coarse/refinement.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "engine/cpu/coarse/fixed_height.h"

/* A coarse block with a value. If it is negligible, its fine blocks stay only through beta C. */
struct source {
  const void *values;
  int32_t first_col, end_col; /* fine */
  bool is_negligible;
};

/* Where a thread refines one coarse row, before its place in the new C is known. */
struct draft {
  _Alignas(CACHE_LINE) struct source *sources;
  int64_t source_count;
  char *values;
  int32_t *cols;
  int64_t row_end[COARSE_EDGE]; /* of each fine row, in `cols` */
};

/* A place in a draft. */
struct cursor {
  char *values;
  int32_t *col;
};

struct fine_row {
  const struct job *job;
  int64_t row;
  salvo_range old; /* the blocks of the old C that are yet to be added */
};

static salvo_range old_blocks(const struct problem *problem, int64_t row) {
  return reads_old_c(problem) ? storage_row(problem->c, row) : (salvo_range){0, 0};
}

static inline int32_t next_old_col(const struct fine_row *fine) {
  return fine->old.begin < fine->old.end ? fine->job->problem->c->col[fine->old.begin] : INT32_MAX;
}

/* Whether these columns take nothing but their products, and C stores them all. */
static inline bool are_plain(const struct fine_row *fine, int32_t first, int32_t end) {
  const struct job *job = fine->job;
  const struct dimension *dimension = job->load->dimension;
  if (next_old_col(fine) < end) return false;
  return !job->problem->c_mirror_form ||
         (columns_are_stored_alike(job, fine->row, first, end - 1) &&
          block_is_stored(job, fine->row, first) &&
          dimension[COLS].global[first] != dimension[ROWS].global[fine->row]);
}

/* Completes the block at the cursor as engine/common/result.c would, and moves past it if it stays.
 */
static struct cursor finish_block(struct fine_row *fine, struct cursor at, int32_t col,
                                  bool has_value) {
  const struct problem *problem = fine->job->problem;
  const struct dimension *dimension = fine->job->load->dimension;
  const int64_t element = type_bytes(problem->type);
  struct axpy axpy = {.rows = dimension[ROWS].size[fine->row],
                      .cols = dimension[COLS].size[col],
                      .action = has_value ? AXPY_ADD : AXPY_SET};
  if (next_old_col(fine) == col)
    block_axpy(problem->type, at.values, storage_values(problem->c, fine->old.begin++, element),
               &axpy, problem->beta);
  if (problem->c_mirror_form && dimension[COLS].global[col] == dimension[ROWS].global[fine->row]) {
    axpy.form = (uint8_t)problem->c_mirror_form;
    axpy.action = AXPY_SYMMETRIZE;
    block_axpy(problem->type, at.values, at.values, &axpy, salvo_real(0));
  }
  const int64_t count = (int64_t)axpy.rows * axpy.cols;
  if (block_is_below(problem->type, at.values, count, problem->eps)) return at;
  *at.col = col;
  return (struct cursor){at.values + count * element, at.col + 1};
}

static inline struct cursor take_old_before(struct fine_row *fine, struct cursor at, int32_t col) {
  while (next_old_col(fine) < col) at = finish_block(fine, at, next_old_col(fine), false);
  return at;
}

/* The square of a finite number in units of eps. It is capped, so as not to overflow. */
static inline double share_of_eps(double x, double eps, double inverse) {
  const double share = (fabs(x) < 2 * eps ? fabs(x) : 2 * eps) * inverse;
  return share * share;
}

#define REAL float
#define NAME(x) x##_floats
#include "engine/cpu/coarse/refinement_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "engine/cpu/coarse/refinement_template.h"

static void list_sources(const struct refinement *refinement, int64_t row, struct draft *draft) {
  const struct coarsening *coarsening = refinement->coarsening;
  const struct problem *problem = coarsening->job.problem;
  const struct storage *coarse = &coarsening->result;
  draft->source_count = 0;
  for (int64_t block = coarse->row_start[row]; block < coarse->row_start[row + 1]; block++) {
    if (!refinement->has_value[block]) continue;
    const void *values = storage_values(coarse, block, type_bytes(problem->type));
    const int64_t reals = type_parts(problem->type) * storage_block_elements(coarse, block);
    const int32_t *cols = coarsening->groups[COLS].first + coarse->col[block];
    const bool is_negligible = type_is_double(problem->type)
                                   ? is_negligible_doubles(values, reals, problem->eps)
                                   : is_negligible_floats(values, reals, problem->eps);
    draft->sources[draft->source_count] = (struct source){values, cols[0], cols[1], is_negligible};
    draft->source_count += !is_negligible || reads_old_c(problem);
  }
}

static struct cursor refine_group(const struct refinement *refinement, int64_t group,
                                  struct draft *draft) {
  const struct coarsening *coarsening = refinement->coarsening;
  const struct problem *problem = coarsening->job.problem;
  const int32_t *first = coarsening->groups[ROWS].first + group;
  struct cursor at = {draft->values, draft->cols};
  list_sources(refinement, group, draft);
  for (int64_t row = first[0]; row < first[1]; row++) {
    struct fine_row fine = {coarsening->fine, row, old_blocks(problem, row)};
    (type_is_double(problem->type) ? refine_row_doubles : refine_row_floats)(coarsening, draft,
                                                                             &fine, &at);
    at = take_old_before(&fine, at, INT32_MAX);
    draft->row_end[row - first[0]] = at.col - draft->cols;
  }
  return at;
}

struct amount {
  int64_t blocks, elements;
};

/* Copies a draft to its place, which comes after so much of the new C. */
static void write_group(const struct refinement *refinement, int64_t group,
                        const struct draft *draft, struct amount before) {
  const struct job *job = refinement->coarsening->fine;
  const struct storage *new_c = &refinement->new_c;
  const int32_t *first = refinement->coarsening->groups[ROWS].first + group;
  const int32_t *widths = job->load->dimension[COLS].size;
  const int64_t element = type_bytes(job->problem->type);
  int64_t offset = before.elements;
  for (int64_t row = first[0], i = 0; row < first[1]; row++) {
    const int64_t height = job->load->dimension[ROWS].size[row];
    new_c->row_start[row] = before.blocks + i;
    for (const int64_t end = draft->row_end[row - first[0]]; i < end; i++) {
      new_c->col[before.blocks + i] = draft->cols[i];
      new_c->offset[before.blocks + i] = offset;
      offset += height * widths[draft->cols[i]];
    }
  }
  copy_bytes((char *)new_c->values.host + before.elements * element, draft->values,
             (offset - before.elements) * element);
}

void refinement_commit(struct refinement *refinement) {
  const struct coarsening *coarsening = refinement->coarsening;
  const struct problem *problem = coarsening->job.problem;
  struct amount total = {0, 0};
#pragma omp parallel for ordered schedule(dynamic)                                                 \
    num_threads(coarsening->job.threads) if (refinement->new_c.blocks >= PARALLEL_BLOCKS)
  for (int64_t group = 0; group < coarsening->groups[ROWS].count; group++) {
    struct draft *draft = &refinement->drafts[thread_number()];
    const struct cursor end = refine_group(refinement, group, draft);
    struct amount before;
    /* Once a row has passed here, it and all earlier ones have been read. */
#pragma omp ordered
    {
      before = total;
      total.blocks += end.col - draft->cols;
      total.elements += (end.values - draft->values) / type_bytes(problem->type);
    }
    write_group(refinement, group, draft, before);
  }
  storage_shrink(&refinement->new_c, problem->type, total.blocks, total.elements);
  storage_release(problem->c);
  *problem->c = refinement->new_c;
  refinement->new_c = (struct storage){0};
}

/* ---- Memory ---- */

/* What a fine row of the old C adds to the coarse row that covers it. */
static struct amount uncovered(const struct coarsening *coarsening, int64_t group, int64_t row) {
  const struct storage *coarse = &coarsening->result, *old = coarsening->job.problem->c;
  salvo_range cover = storage_row(coarse, group);
  struct amount amount = {0, 0};
  for (salvo_range left = old_blocks(coarsening->job.problem, row); left.begin < left.end;
       left.begin++) {
    const int32_t col = coarsening->groups[COLS].of_block[old->col[left.begin]].group;
    while (cover.begin < cover.end && coarse->col[cover.begin] < col) cover.begin++;
    if (cover.begin < cover.end && coarse->col[cover.begin] == col) continue;
    amount.blocks++;
    amount.elements += storage_block_elements(old, left.begin);
  }
  return amount;
}

/* Counts the most blocks that each of a group's rows can have, and returns the sum of
 * those, with their elements. */
static struct amount bound_group(const struct coarsening *coarsening, int64_t group,
                                 int64_t *row_blocks) {
  const struct storage *coarse = &coarsening->result;
  const int32_t *rows = coarsening->groups[ROWS].first, *cols = coarsening->groups[COLS].first;
  const int64_t begin = coarse->row_start[group], end = coarse->row_start[group + 1];
  struct amount most = {0, coarse->offset[end] - coarse->offset[begin]};
  int64_t covered = 0;
  for (int64_t i = begin; i < end; i++) covered += cols[coarse->col[i] + 1] - cols[coarse->col[i]];
  for (int64_t row = rows[group]; row < rows[group + 1]; row++) {
    const struct amount more = uncovered(coarsening, group, row);
    most.blocks += row_blocks[row] = covered + more.blocks;
    most.elements += more.elements;
  }
  return most;
}

salvo_status refinement_reserve(struct refinement *refinement, struct coarsening *coarsening,
                                struct scope *scope) {
  const struct job *job = coarsening->fine;
  const int64_t element = type_bytes(job->problem->type);
  struct storage *coarse = &coarsening->result, *new_c = &refinement->new_c;
  *refinement = (struct refinement){.coarsening = coarsening,
                                    .has_value = SCOPE_ZEROED(scope, bool, coarse->blocks),
                                    .drafts = SCOPE_NEW(scope, struct draft, job->threads)};
  TRY(scope->status);
  TRY(storage_begin(new_c, scope->pool, job->load->dimension[ROWS].count));
  int64_t blocks = 0, elements = 0, total = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(max : blocks, elements) reduction(+ : total) if (coarse->blocks >= PARALLEL_BLOCKS)
  for (int64_t group = 0; group < coarse->rows; group++) {
    const struct amount most = bound_group(coarsening, group, new_c->row_start);
    blocks = max64(blocks, most.blocks);
    elements = max64(elements, most.elements);
    total += most.elements;
  }
  const int64_t lead = round_up(total - coarse->elements, CACHE_LINE / element);
  new_c->elements = lead + coarse->elements;
  TRY(storage_allocate_index(new_c));
  TRY(storage_allocate_values(new_c, job->problem->type, NULL));
  coarse->values.host = (char *)new_c->values.host + lead * element;
  const int64_t sources = storage_longest_row(coarse);
  for (int thread = 0; thread < job->threads; thread++)
    refinement->drafts[thread] = (struct draft){.sources = SCOPE_NEW(scope, struct source, sources),
                                                .values = scope_alloc(scope, elements, element),
                                                .cols = SCOPE_NEW(scope, int32_t, blocks)};
  return scope->status;
}
