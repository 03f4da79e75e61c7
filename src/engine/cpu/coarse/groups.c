#include "engine/cpu/coarse/groups.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/likeness.h"

/* By side, and then for the rows and the columns of its panels. */
typedef struct likeness *likenesses[SIDES][AXES];

/* The row and the weight of the block last seen in a column, and the weight of the block just above
 * it. */
struct sighting {
  int32_t row;
  int16_t weight, weight_above;
};

static inline int64_t weight_in_row(struct sighting sighting, int32_t row) {
  return sighting.weight & -(sighting.row == row);
}

/* Long lines are compared at only some of their places: every so many, a power of two. */
static int32_t sampling_step(int64_t blocks, int64_t lines) {
  int32_t step = 1;
  while (2 * (int64_t)step * LIKENESS_SAMPLES * max64(lines, 1) <= blocks) step *= 2;
  return step;
}

/* `seen` has an entry for each column, and `picked` room for a row. */
static void compare_rows(const struct panel *panel, int32_t lowest, struct sighting *seen,
                         struct panel_block *picked, struct likeness *rows) {
  const int32_t mask = sampling_step(panel_block_count(panel), panel->rows) - 1;
  for (int32_t row = 0; row < panel->rows; row++) {
    struct panel_block *end = picked;
    for (uint32_t i = panel->row_start[row], last = panel->row_start[row + 1]; i < last; i++) {
      *end = panel->blocks[i];
      end += (panel->blocks[i].col & mask) == 0;
    }
    struct likeness line = rows[row];
    for (const struct panel_block *block = picked; block < end; block++) {
      const struct sighting last = seen[block->col];
      const int64_t weight = weight_of(block->log_norm, lowest),
                    above = weight_in_row(last, row - 1);
      const int64_t further =
          weight_in_row(last, row - 2) | (last.weight_above & -(last.row == row - 1));
      add_likeness(&line, mask + 1, weight, above, further);
      seen[block->col] = (struct sighting){row, (int16_t)weight, (int16_t)above};
    }
    rows[row] = line;
  }
}

/* `seen` has an entry for each column, and two before them. */
static void compare_columns(const struct panel *panel, int64_t columns, int32_t lowest,
                            struct sighting *seen, struct likeness *cols) {
  const int32_t step = sampling_step(panel_block_count(panel), columns);
  for (int64_t next = 0; next < panel->rows; next += step) {
    const int32_t row = (int32_t)next;
    const struct panel_block *begin = panel->blocks + panel->row_start[row];
    const struct panel_block *end = panel->blocks + panel->row_start[row + 1];
    for (const struct panel_block *block = begin; block < end; block++)
      seen[block->col] = (struct sighting){row, weight_of(block->log_norm, lowest), 0};
    for (const struct panel_block *block = begin; block < end; block++) {
      const struct sighting *here = &seen[block->col];
      const int64_t left = weight_in_row(here[-1], row), further = weight_in_row(here[-2], row);
      add_likeness(&cols[block->col], step, here->weight, left, further);
    }
  }
}

/* The log-norm at which a side's blocks stop taking part in products, roughly. */
static int32_t lowest_log_norm(const struct job *job, int side) {
  if (job->problem->eps == 0) return -1;
  int64_t highest = LOG_NORM_OF_ZERO, threshold = THRESHOLD_WITH_ALPHA_ZERO;
  for (int64_t slice = 0; slice < job->load->slices; slice++) {
    const struct panel *other = &job->load->side[1 - side].panels[slice];
    for (int64_t row = 0; row < other->rows; row += other->rows / COST_SAMPLES * 2 + 1)
      for (uint32_t i = other->row_start[row]; i < other->row_start[row + 1]; i++)
        highest = max64(highest, other->blocks[i].log_norm);
  }
  for (int64_t row = 0; row < job->load->dimension[ROWS].count; row++)
    threshold = min64(threshold, job->load->thresholds[row]);
  return filter_cutoff((int32_t)threshold, (int32_t)highest);
}

static salvo_status compare_all_lines(const struct job *job, struct scope *scope,
                                      likenesses lines) {
  const struct workload *load = job->load;
  struct sighting *seen[SIDES];
  struct panel_block *picked[SIDES];
  for (int side = 0; side < SIDES; side++) {
    for (int which = 0; which < AXES; which++)
      lines[side][which] = SCOPE_ZEROED(scope, struct likeness,
                                        load->dimension[operand_dimension(side, which)].count);
    seen[side] =
        SCOPE_NEW(scope, struct sighting, load->dimension[operand_dimension(side, COLS)].count + 2);
    picked[side] = SCOPE_NEW(scope, struct panel_block, load->side[side].longest_row);
  }
  TRY(scope->status);
#pragma omp parallel for schedule(static) if (load->side[SIDE_A].blocks >= PARALLEL_BLOCKS)
  for (int side = 0; side < SIDES; side++) {
    const int32_t lowest = lowest_log_norm(job, side);
    for (int64_t slice = 0; slice < load->slices; slice++) {
      const struct panel *panel = &load->side[side].panels[slice];
      const int64_t top = dimension_origin(load, operand_dimension(side, ROWS), slice);
      const int64_t left = dimension_origin(load, operand_dimension(side, COLS), slice);
      const int64_t columns = panel_dimension(load, side, COLS, slice).count;
      zero_bytes(seen[side], (columns + 2) * SIZEOF(struct sighting));
      compare_rows(panel, lowest, seen[side], picked[side], lines[side][ROWS] + top);
      zero_bytes(seen[side], (columns + 2) * SIZEOF(struct sighting));
      compare_columns(panel, columns, lowest, seen[side] + 2, lines[side][COLS] + left);
    }
  }
  return SALVO_SUCCESS;
}

static int largest_edge(const struct job *job, int which) {
  const int edge = job->resources->cpu->coarse_edge;
  return which == INNER ? edge * COARSE_DEPTH / COARSE_EDGE : edge;
}

/* Cuts one dimension into groups, and returns the share of the work that is left. `lines` is NULL
 * for a side that lacks the dimension. */
static double cut(struct groups *groups, const struct job *job, int which,
                  const struct likeness *const lines[SIDES], bool joins_all) {
  const struct dimension *dimension = &job->load->dimension[which];
  const int edge = largest_edge(job, which);
  const double overhead = which == INNER ? DEPTH_OVERHEAD : EDGE_OVERHEAD;
  struct run open = {0};
  double before = 0, after = 0;
  groups->count = 0;
  for (int64_t i = 0, slice = 0; i < dimension->count; i++) {
    const struct likeness *const line[SIDES] = {lines[SIDE_A] ? lines[SIDE_A] + i : NULL,
                                                lines[SIDE_B] ? lines[SIDE_B] + i : NULL};
    const struct run alone = run_with((struct run){0}, line, dimension->size[i]);
    const struct run joined = run_with(open, line, alone.size);
    bool starts = i == 0 || !run_fits(joined, edge) ||
                  !(joins_all || joining_pays(open, alone, joined, overhead));
    for (; which == INNER && job->load->slice_first[slice] <= i; slice++) starts = true;
    before += run_work(alone, overhead);
    if (starts) {
      after += run_work(open, overhead);
      groups->first[groups->count++] = (int32_t)i;
    }
    groups->of_block[i] =
        (struct membership){(int32_t)groups->count - 1, starts ? 0 : (int32_t)open.size};
    open = starts ? alone : joined;
  }
  groups->first[groups->count] = (int32_t)dimension->count;
  return before > 0 ? (after + run_work(open, overhead)) / before : 1;
}

/* What the workload would cost if no block were missing, and all groups were as large as they may
 * be. */
static double dense_cost(const struct job *job) {
  double cost = 1 / PRODUCT_VOLUME_PER_CYCLE;
  for (int which = 0; which < DIMENSIONS; which++) {
    const struct dimension *dimension = &job->load->dimension[which];
    int64_t elements = 0, groups = 1;
    for (int64_t i = 0, open = 0; i < dimension->count; elements += dimension->size[i++]) {
      open += dimension->size[i];
      if (open <= largest_edge(job, which)) continue;
      open = dimension->size[i];
      groups++;
    }
    cost *= (double)elements + EDGE_OVERHEAD * (double)groups;
  }
  return cost;
}

static double cut_all(struct groups groups[DIMENSIONS], const struct job *job, likenesses lines,
                      bool joins_all) {
  const struct likeness *const of_dimension[DIMENSIONS][SIDES] = {
      [ROWS] = {lines[SIDE_A][ROWS], NULL},
      [COLS] = {NULL, lines[SIDE_B][COLS]},
      [INNER] = {lines[SIDE_A][COLS], lines[SIDE_B][ROWS]}};
  double share = 1;
  for (int which = 0; which < DIMENSIONS; which++)
    share *= cut(&groups[which], job, which, of_dimension[which], joins_all);
  return share;
}

salvo_status groups_choose(struct groups groups[DIMENSIONS], const struct job *job, double cost,
                           struct scope *scope, double *promise) {
  for (int which = 0; which < DIMENSIONS; which++) {
    groups[which].first = SCOPE_NEW(scope, int32_t, job->load->dimension[which].count + 1);
    groups[which].of_block = SCOPE_NEW(scope, struct membership, job->load->dimension[which].count);
  }
  TRY(scope->status);
  const struct panel_set *sets = job->load->side;
  const double dense = dense_cost(job);
  const bool compares =
      dense > UNSEEN_CYCLES_PER_BLOCK * (double)(sets[SIDE_A].blocks + sets[SIDE_B].blocks);
  struct scope scratch = scope_open(scope->pool, LABEL_WORK);
  likenesses lines = {{NULL}};
  const salvo_status status = compares ? compare_all_lines(job, &scratch, lines) : SALVO_SUCCESS;
  if (status == SALVO_SUCCESS && compares) *promise = cut_all(groups, job, lines, false);
  /* Joining all blocks can pay where no single join does, so the greedy cut would miss it. */
  if (status == SALVO_SUCCESS && (!compares || dense < *promise * cost)) {
    cut_all(groups, job, lines, true);
    *promise = dense / cost;
  }
  scope_close(&scratch);
  return status;
}
