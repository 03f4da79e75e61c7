/* The schedule without an engine. The panel buffers carry only each block's first element, which is
 * enough to tell the blocks apart. */
#include "support/dense.h"

#include "multiply/arguments.h"
#include "multiply/operands.h"
#include "schedule/schedule.h"

#include <stdlib.h>

enum { MOST_BLOCKS = 14, LOWEST_LOG_NORM = -64 };

struct rig {
  salvo_context *context;
  struct dense *model[SIDES]; /* op(A) and op(B) */
  salvo_matrix *matrix[SIDES], *c;
  struct problem problem;
  struct ref_list refs[SIDES];
  struct scope scope;
  struct schedule *schedule;
  double *held[SIDES][2], *leaving[SIDES];
  int64_t readied[SIDES]; /* the last step */
  int met[MOST_BLOCKS][MOST_BLOCKS][MOST_BLOCKS];
};

/* It is the same for a block and for its transpose. */
static int16_t log_norm_at(int side, int64_t i, int64_t j) {
  return (int16_t)(-(int)(fingerprint_add((uint64_t)side, i * j + i + j) % -LOWEST_LOG_NORM));
}

/* ---- Stand-ins for an engine's buffers ---- */

static void pack(const struct rig *rig, int side, const struct panel *panel, double *to) {
  for (int64_t i = 0; i < panel_block_count(panel); i++)
    to[panel->blocks[i].offset] = *(const double *)ref_values(&rig->refs[side], &panel->sources[i]);
}

static const void *pack_delivery(void *state, int side, int64_t slice, const struct panel *part) {
  const struct rig *rig = state;
  CHECK(rig->schedule->load.side[side].panels[slice].is_local);
  pack(rig, side, part, rig->leaving[side]);
  return rig->leaving[side];
}

static void *room_for(void *state, int side, int64_t step) {
  return ((struct rig *)state)->held[side][step % 2];
}

static void make_ready(void *state, int side, struct panel_pair pair) {
  struct rig *rig = state;
  const struct panel *panel = &rig->schedule->load.side[side].panels[pair.slice];
  assert_int_equal(pair.step, ++rig->readied[side]);
  if (panel->is_local) pack(rig, side, panel, room_for(rig, side, pair.step));
}

/* ---- Running it ---- */

static void plan(struct rig *rig, const salvo_op op[SIDES], double eps, int64_t panel_bytes) {
  const struct arguments arguments = {{rig->matrix[SIDE_A], rig->matrix[SIDE_B]},
                                      {op[SIDE_A], op[SIDE_B]},
                                      salvo_real(1),
                                      salvo_real(0),
                                      rig->c,
                                      &(salvo_multiply_options){.eps = eps}};
  OK(arguments_check(&arguments, &rig->problem));
  rig->scope = scope_open(&rig->context->host, LABEL_WORK);
  for (int side = 0; side < SIDES; side++) {
    struct ref_list *list = &rig->refs[side];
    OK(operand_list(rig->matrix[side], &rig->problem, side, NULL, NULL, list));
    for (struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++)
      ref->log_norm = log_norm_at(side, ref->row, ref->col);
  }
  const struct schedule_input input = {
      &rig->problem,        {rig->matrix[SIDE_A]->distribution, rig->matrix[SIDE_B]->distribution},
      rig->c->distribution, {&rig->refs[SIDE_A], &rig->refs[SIDE_B]},
      &rig->context->comm,  &rig->context->timers,
      panel_bytes};
  OK(cannon_plan(&input, &rig->scope, &rig->schedule));
  OK(rig->schedule->status);
  CHECK(workload_is_valid(&rig->schedule->load));
  for (int side = 0; side < SIDES; side++) {
    const int64_t most = rig->schedule->load.side[side].most_elements;
    rig->held[side][0] = SCOPE_ZEROED(&rig->scope, double, most);
    rig->held[side][1] = SCOPE_ZEROED(&rig->scope, double, most);
    rig->leaving[side] = SCOPE_ZEROED(&rig->scope, double, most);
    rig->readied[side] = -1;
  }
  OK(rig->scope.status);
}

static void check_block(const struct rig *rig, int side, int64_t step, int64_t i, int64_t j,
                        struct panel_block block) {
  const struct dense *model = rig->model[side];
  CHECK(*presence(model, i, j) && block.log_norm == log_norm_at(side, i, j));
  CHECK(rig->held[side][step % 2][block.offset] ==
        creal(*value_at(model, model->rows.first[i], model->cols.first[j])));
}

/* Notes the products that pass the filter. Every block that has travelled must take part in one. */
static void meet(struct rig *rig, struct panel_pair pair) {
  const struct workload *load = &rig->schedule->load;
  const struct panel *a = &load->side[SIDE_A].panels[pair.slice];
  const struct panel *b = &load->side[SIDE_B].panels[pair.slice];
  const int32_t *inner = load->dimension[INNER].global + load->slice_first[pair.slice];
  bool b_is_used[MOST_BLOCKS * MOST_BLOCKS] = {false};
  for (int64_t row = 0; row < a->rows; row++)
    for (uint32_t x = a->row_start[row]; x < a->row_start[row + 1]; x++) {
      const int32_t position = a->blocks[x].col;
      const int32_t i = load->dimension[ROWS].global[row], k = inner[position];
      check_block(rig, SIDE_A, pair.step, i, k, a->blocks[x]);
      bool is_used = false;
      for (uint32_t y = b->row_start[position]; y < b->row_start[position + 1]; y++) {
        const int32_t j = load->dimension[COLS].global[b->blocks[y].col];
        check_block(rig, SIDE_B, pair.step, k, j, b->blocks[y]);
        if (a->blocks[x].log_norm + b->blocks[y].log_norm <= load->thresholds[row]) continue;
        rig->met[i][k][j]++;
        is_used = b_is_used[y] = true;
      }
      CHECK(is_used || a->is_local);
    }
  for (int64_t y = 0; y < panel_block_count(b); y++) CHECK(b_is_used[y] || b->is_local);
}

static void run(struct rig *rig) {
  struct schedule *schedule = rig->schedule;
  const struct panel_buffers buffers = {rig, pack_delivery, room_for, make_ready};
  int64_t steps = 0;
  for (struct panel_pair pair; schedule->next(schedule, &buffers, &pair); steps++) {
    CHECK(pair.step == steps && rig->readied[SIDE_A] == steps && rig->readied[SIDE_B] == steps);
    /* An engine may stop asking at any time. */
    for (int64_t calls = random_below(3) * 1000; calls > 0; calls--)
      if (!schedule->progress.call(schedule->progress.state)) break;
    CHECK(rig->readied[SIDE_A] == steps);
    meet(rig, pair);
  }
  OK(schedule->status);
  assert_int_equal(steps, schedule->load.slices);
}

static void check_products(const struct rig *rig, double eps) {
  const struct dense *a = rig->model[SIDE_A], *b = rig->model[SIDE_B];
  FOR_BLOCKS(a, i, k) {
    int64_t blocks = 0;
    for (int64_t other = 0; other < a->cols.count; other++) blocks += *presence(a, i, other);
    const int32_t threshold = row_threshold(filter_budget(eps, salvo_real(1)), blocks);
    for (int64_t j = 0; j < b->cols.count; j++) {
      const bool is_mine = distribution_rank(rig->c->distribution, i, j) == rig->context->comm.rank;
      const bool passes = log_norm_at(SIDE_A, i, k) + log_norm_at(SIDE_B, k, j) > threshold;
      assert_int_equal(rig->met[i][k][j],
                       is_mine && passes && *presence(a, i, k) && *presence(b, k, j));
    }
  }
}

static void close_rig(struct rig *rig) {
  scope_close(&rig->scope);
  for (int side = 0; side < SIDES; side++) {
    refs_release(&rig->refs[side]);
    salvo_matrix_destroy(rig->matrix[side]);
    dense_free(rig->model[side]);
  }
  salvo_matrix_destroy(rig->c);
  close_clean(rig->context);
  free(rig);
}

static struct rig *open_rig(void) {
  struct rig *rig = allocate(1, sizeof *rig);
  rig->context = new_context(NULL);
  return rig;
}

static void each_product_meets_once_on_the_owner_of_its_block_of_c(void **state) {
  (void)state;
  bool had_rounds = false;
  int ranks = 0;
  for (int sample = 0; sample < 40; sample++) {
    struct rig *rig = open_rig();
    const struct blocking blocks = blocking_random(1 + random_below(MOST_BLOCKS), 1, 4);
    const salvo_op op[SIDES] = {(salvo_op)one_in(3), (salvo_op)one_in(3)};
    for (int side = 0; side < SIDES; side++) {
      struct dense *stored = dense_random(&blocks, &blocks, SALVO_DOUBLE, one_in(2) ? 30 : 100, 0);
      if (one_in(4)) dense_mirror(stored, SALVO_SYMMETRIC);
      rig->matrix[side] = dense_to_matrix(stored, rig->context, SALVO_DOUBLE, one_in(2));
      rig->model[side] = dense_apply(stored, op[side]);
      dense_free(stored);
    }
    struct dense *c = dense_empty(&blocks, &blocks);
    rig->c = dense_to_matrix(c, rig->context, SALVO_DOUBLE, one_in(2));
    dense_free(c);
    const double eps = one_in(3) ? 0 : 0.03;
    plan(rig, op, eps, one_in(2) ? 64 : MIB);
    had_rounds |= rig->schedule->load.slices > rig->c->distribution->grid->period;
    ranks = rig->context->comm.size;
    run(rig);
    check_products(rig, eps);
    close_rig(rig);
  }
  CHECK(had_rounds || ranks > 1);
}

static salvo_matrix *cyclic_matrix(const struct dense *dense, salvo_distribution *distribution) {
  salvo_matrix *matrix = NULL;
  OK(salvo_matrix_create(distribution, "cyclic", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  FOR_BLOCKS(dense, i, j) {
    if (matrix->context->comm.rank == 0)
      OK(salvo_matrix_put_block(matrix, i, j, value_at(dense, i, j)));
  }
  OK(salvo_matrix_assemble(matrix));
  return matrix;
}

/* The product that docs/architecture.md works through. */
static void the_worked_example_runs_as_documented(void **state) {
  (void)state;
  static const int32_t sizes[] = {1, 1, 1, 1}, owners[] = {0, 1, 0, 1}, members[] = {0, 2, 1, 3};
  static const struct {
    int slice;
    bool holds_a, holds_b;
  } steps[2][2][2] = {{{{0, true, true}, {1, false, false}}, {{1, true, false}, {0, false, true}}},
                      {{{1, false, true}, {0, true, false}}, {{0, false, false}, {1, true, true}}}};
  struct rig *rig = open_rig();
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  OK(salvo_grid_create(rig->context, 2, 2, NULL, &grid));
  OK(salvo_distribution_create(grid, 4, 4, sizes, sizes, owners, owners, &distribution));
  const struct blocking blocks = blocking_of(4, sizes, 1);
  for (int side = 0; side < SIDES; side++) {
    rig->model[side] = dense_random(&blocks, &blocks, SALVO_DOUBLE, 100, 0);
    rig->matrix[side] = cyclic_matrix(rig->model[side], distribution);
  }
  OK(salvo_matrix_create_like(rig->matrix[SIDE_A], "C", &rig->c));
  plan(rig, (salvo_op[]){SALVO_OP_NONE, SALVO_OP_NONE}, 0, MIB);

  const struct workload *load = &rig->schedule->load;
  assert_int_equal(load->slices, 2);
  assert_memory_equal(load->dimension[INNER].global, members, sizeof members);
  CHECK(rig->refs[SIDE_A].received.bytes == 0 && rig->refs[SIDE_B].received.bytes == 0);
  for (int step = 0; step < 2; step++) {
    const int64_t slice = load->slice_of_step[step];
    assert_int_equal(slice, steps[grid->mine[ROWS]][grid->mine[COLS]][step].slice);
    CHECK(load->side[SIDE_A].panels[slice].is_local ==
          steps[grid->mine[ROWS]][grid->mine[COLS]][step].holds_a);
    CHECK(load->side[SIDE_B].panels[slice].is_local ==
          steps[grid->mine[ROWS]][grid->mine[COLS]][step].holds_b);
  }
  run(rig);
  check_products(rig, 0);
  salvo_distribution_destroy(distribution);
  salvo_grid_destroy(grid);
  close_rig(rig);
}

int main(void) {
  const struct CMUnitTest any_grid[] = {
      cmocka_unit_test(each_product_meets_once_on_the_owner_of_its_block_of_c)};
  const struct CMUnitTest four_ranks[] = {cmocka_unit_test(the_worked_example_runs_as_documented)};
  harness_start();
  salvo_context *context = new_context(NULL);
  const int ranks = salvo_context_ranks(context);
  OK(salvo_context_destroy(context));
  return harness_stop(cmocka_run_group_tests(any_grid, NULL, NULL) +
                      (ranks == 4 ? cmocka_run_group_tests(four_ranks, NULL, NULL) : 0));
}
