/* The schedules without an engine. The panel buffers carry only each block's first element, which
 * is enough to tell the blocks apart. */
#include "support/dense.h"

#include "engine/common/singles.h"
#include "multiply/arguments.h"
#include "multiply/operands.h"
#include "schedule/schedule.h"

#include <stdlib.h>

enum { MOST_BLOCKS = 14, MOST_ELEMENTS = 16 * MOST_BLOCKS * MOST_BLOCKS, LOWEST_LOG_NORM = -200 };

struct rig {
  salvo_context *context;
  struct dense *model[SIDES]; /* op(A) and op(B) */
  salvo_matrix *matrix[SIDES], *c;
  struct problem problem;
  struct ref_list refs[SIDES];
  struct scope scope;
  struct schedule_input input;
  struct schedule *schedule;
  double *held[SIDES][2], *leaving[SIDES];
  int64_t readied[SIDES]; /* the last step */
  int64_t singles;
  int64_t met[MOST_BLOCKS][MOST_BLOCKS][MOST_BLOCKS];
};

/* It is the same for a block and for its transpose. */
static int16_t log_norm_at(int side, int64_t i, int64_t j) {
  return (int16_t)(-(int)(fingerprint_add((uint64_t)side, i * j + i + j) % -LOWEST_LOG_NORM));
}

/* ---- Stand-ins for an engine's buffers ---- */

static const struct traffic *traffic_of(const struct rig *rig, int side, int64_t step) {
  return &rig->schedule->load.side[side].traffic[step];
}

static void pack(const struct rig *rig, int side, const struct delivery *delivery, double *to) {
  const struct ref_list *list = &rig->refs[side];
  for (const struct pick *pick = delivery->picks; pick < delivery->picks + delivery->count; pick++)
    to[delivery->offset + pick->offset] =
        *(const double *)ref_values(list, &list->refs[pick->source]);
}

static void pack_deliveries(void *state, int side, int64_t step) {
  const struct rig *rig = state;
  const struct traffic *traffic = traffic_of(rig, side, step);
  for (int64_t i = 0; i < traffic->leaving_count; i++) {
    struct delivery *delivery = &traffic->leaving[i];
    delivery->offset = i * MOST_ELEMENTS;
    delivery->message = rig->leaving[side] + delivery->offset;
    zero_bytes(rig->leaving[side] + delivery->offset, delivery->elements * SIZEOF(double));
    pack(rig, side, delivery, rig->leaving[side]);
    delivery_narrow(delivery, SALVO_DOUBLE, rig->leaving[side]);
  }
}

static void *room_for(void *state, int side, int64_t step) {
  return ((struct rig *)state)->held[side][step % 2];
}

static void pack_own(void *state, int side, struct panel_pair pair) {
  struct rig *rig = state;
  const struct panel_set *set = &rig->schedule->load.side[side];
  const struct panel *panel = &set->panels[pair.slice];
  double *to = room_for(rig, side, pair.step);
  assert_int_equal(pair.step, ++rig->readied[side]);
  if (set->traffic) pack(rig, side, &set->traffic[pair.step].own, to);
  for (int64_t i = 0; !set->traffic && i < panel_block_count(panel); i++)
    to[panel->blocks[i].offset] = *(const double *)ref_values(&rig->refs[side], &panel->sources[i]);
}

static void take_arrivals(void *state, int side, struct panel_pair pair) {
  const struct traffic *traffic = traffic_of(state, side, pair.step);
  for (int64_t i = 0; i < traffic->arriving_count; i++)
    delivery_widen(&traffic->arriving[i], SALVO_DOUBLE, room_for(state, side, pair.step));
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
  rig->input = (struct schedule_input){
      &rig->problem,        {rig->matrix[SIDE_A]->distribution, rig->matrix[SIDE_B]->distribution},
      rig->c->distribution, {&rig->refs[SIDE_A], &rig->refs[SIDE_B]},
      &rig->context->comm,  &rig->context->timers,
      panel_bytes,          .allows_singles = eps > 0};
  OK(schedule_choose(&rig->input, SALVO_SUCCESS, &rig->scope, &rig->schedule));
  OK(schedule_plan(rig->schedule));
  CHECK(workload_is_valid(&rig->schedule->load));
  for (int side = 0; side < SIDES; side++) {
    const int64_t most = rig->schedule->load.side[side].most_elements;
    rig->held[side][0] = SCOPE_ZEROED(&rig->scope, double, most);
    rig->held[side][1] = SCOPE_ZEROED(&rig->scope, double, most);
    rig->leaving[side] =
        SCOPE_ZEROED(&rig->scope, double, (int64_t)rig->context->comm.size *MOST_ELEMENTS);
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

/* A block that has travelled takes part in a product. It has done so in single precision just if
 * the largest of those allows it. */
static void check_journey(struct rig *rig, int side, int64_t step, struct panel_block block,
                          int32_t largest_excess) {
  if (!rig->schedule->load.side[side].traffic) return;
  const struct traffic *traffic = traffic_of(rig, side, step);
  CHECK(largest_excess > 0);
  for (int64_t i = 0; i < traffic->arriving_count; i++) {
    const struct delivery *delivery = &traffic->arriving[i];
    const int64_t end = delivery->offset + delivery->elements;
    if (block.offset < delivery->offset || block.offset >= end) continue;
    const bool is_single = block.offset >= end - delivery->singles;
    CHECK(is_single == (largest_excess <= travel_margin()));
    rig->singles += is_single;
  }
}

/* Notes the products that pass the filter. */
static void meet(struct rig *rig, struct panel_pair pair) {
  const struct workload *load = &rig->schedule->load;
  const struct panel *a = &load->side[SIDE_A].panels[pair.slice];
  const struct panel *b = &load->side[SIDE_B].panels[pair.slice];
  const int32_t *inner = load->dimension[INNER].global + load->slice_first[pair.slice];
  int32_t of_b[MOST_BLOCKS * MOST_BLOCKS] = {0};
  for (int64_t row = 0; row < a->rows; row++)
    for (uint32_t x = a->row_start[row]; x < a->row_start[row + 1]; x++) {
      const int32_t position = a->blocks[x].col;
      const int32_t i = load->dimension[ROWS].global[row], k = inner[position];
      check_block(rig, SIDE_A, pair.step, i, k, a->blocks[x]);
      int32_t of_a = 0;
      for (uint32_t y = b->row_start[position]; y < b->row_start[position + 1]; y++) {
        const int32_t j = load->dimension[COLS].global[b->blocks[y].col];
        const int32_t excess =
            a->blocks[x].log_norm + b->blocks[y].log_norm - load->thresholds[row];
        check_block(rig, SIDE_B, pair.step, k, j, b->blocks[y]);
        rig->met[i][k][j] += excess > 0;
        of_a = (int32_t)max64(of_a, excess);
        of_b[y] = (int32_t)max64(of_b[y], excess);
      }
      check_journey(rig, SIDE_A, pair.step, a->blocks[x], of_a);
    }
  for (int64_t y = 0; y < panel_block_count(b); y++)
    check_journey(rig, SIDE_B, pair.step, b->blocks[y], of_b[y]);
}

static void run(struct rig *rig) {
  struct schedule *schedule = rig->schedule;
  const struct panel_buffers buffers = {rig, pack_deliveries, room_for, pack_own, take_arrivals};
  int64_t steps = 0;
  for (struct panel_pair pair; schedule_next(schedule, &buffers, &pair); steps++) {
    CHECK(pair.step == steps && rig->readied[SIDE_A] == steps && rig->readied[SIDE_B] == steps);
    /* An engine may stop asking at any time. */
    for (int64_t calls = random_below(3) * 100; calls > 0; calls--)
      if (!schedule->progress.call(schedule->progress.state)) break;
    CHECK(rig->readied[SIDE_A] == steps);
    meet(rig, pair);
  }
  OK(schedule->exchange.status);
  assert_int_equal(steps, schedule->load.slices);
}

/* Unless the schedule reduces, a product meets on the owner of its block of C. */
static void check_products(struct rig *rig, double eps) {
  const struct dense *a = rig->model[SIDE_A], *b = rig->model[SIDE_B];
  const bool reduces = rig->schedule->reduces;
  if (reduces)
    OK(comm_reduce_integers(&rig->context->comm, REDUCE_SUM, (int64_t *)rig->met,
                            sizeof rig->met / sizeof(int64_t)));
  FOR_BLOCKS(a, i, k) {
    int64_t blocks = 0;
    for (int64_t other = 0; other < a->cols.count; other++) blocks += *presence(a, i, other);
    const int32_t threshold = row_threshold(filter_budget(eps, salvo_real(1)), blocks);
    for (int64_t j = 0; j < b->cols.count; j++) {
      const bool is_mine = distribution_rank(rig->c->distribution, i, j) == rig->context->comm.rank;
      const bool passes = log_norm_at(SIDE_A, i, k) + log_norm_at(SIDE_B, k, j) > threshold;
      assert_int_equal(rig->met[i][k][j],
                       (is_mine || reduces) && passes && *presence(a, i, k) && *presence(b, k, j));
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

static void draw_operand(struct rig *rig, int side, salvo_op op, const struct blocking *rows,
                         const struct blocking *cols, bool scrambles) {
  struct dense *stored =
      dense_random(op ? cols : rows, op ? rows : cols, SALVO_DOUBLE, one_in(2) ? 30 : 100, 0);
  if (rows == cols && one_in(3)) dense_mirror(stored, SALVO_SYMMETRIC);
  rig->matrix[side] = dense_to_matrix(stored, rig->context, SALVO_DOUBLE, scrambles && one_in(2));
  rig->model[side] = dense_apply(stored, op);
  dense_free(stored);
}

static void each_product_meets_once(void **state) {
  (void)state;
  int64_t with_steps = 0, reductions = 0, singles = 0, ranks = 0;
  for (int sample = 0; sample < 80; sample++) {
    struct rig *rig = open_rig();
    const struct blocking inner = blocking_random(1 + random_below(MOST_BLOCKS), 1, 4);
    const struct blocking few = blocking_random(1 + random_below(3), 1, 4);
    const struct blocking *rows = one_in(3) ? &few : &inner, *cols = one_in(3) ? &few : &inner;
    const salvo_op op[SIDES] = {(salvo_op)one_in(3), (salvo_op)one_in(3)};
    const bool scrambles = one_in(2);
    draw_operand(rig, SIDE_A, op[SIDE_A], rows, &inner, scrambles);
    draw_operand(rig, SIDE_B, op[SIDE_B], &inner, cols, scrambles);
    struct dense *c = dense_empty(rows, cols);
    rig->c = dense_to_matrix(c, rig->context, SALVO_DOUBLE, scrambles && one_in(2));
    dense_free(c);
    const double eps = one_in(4) ? 0 : ldexp(1, -(int)random_below(45));
    plan(rig, op, eps, one_in(3) ? MIB : 16 << random_below(4));
    run(rig);
    check_products(rig, eps);
    with_steps += rig->schedule->load.slices > 1;
    reductions += rig->schedule->reduces;
    singles += rig->singles;
    ranks = rig->context->comm.size;
    close_rig(rig);
  }
  CHECK(with_steps > 0 && (ranks == 1 || (reductions > 0 && singles > 0)));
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

static struct rig *plan_full_square(int p, int q, int64_t count, int64_t panel_bytes) {
  int32_t sizes[MOST_BLOCKS], owners[AXES][MOST_BLOCKS];
  for (int i = 0; i < count; i++) sizes[i] = 1, owners[ROWS][i] = i % p, owners[COLS][i] = i % q;
  struct rig *rig = open_rig();
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  OK(salvo_grid_create(rig->context, p, q, NULL, &grid));
  OK(salvo_distribution_create(grid, count, count, sizes, sizes, owners[ROWS], owners[COLS],
                               &distribution));
  const struct blocking blocks = blocking_of(count, sizes, 1);
  for (int side = 0; side < SIDES; side++) {
    rig->model[side] = dense_random(&blocks, &blocks, SALVO_DOUBLE, 100, 0);
    rig->matrix[side] = cyclic_matrix(rig->model[side], distribution);
  }
  OK(salvo_matrix_create_like(rig->matrix[SIDE_A], "C", &rig->c));
  salvo_distribution_destroy(distribution);
  salvo_grid_destroy(grid);
  plan(rig, (salvo_op[]){SALVO_OP_NONE, SALVO_OP_NONE}, 0, panel_bytes);
  run(rig);
  check_products(rig, 0);
  CHECK(rig->refs[SIDE_A].received.bytes == 0 && rig->refs[SIDE_B].received.bytes == 0);
  return rig;
}

/* The product that docs/architecture.md works through. Its panels count as large. */
static void the_worked_example_runs_as_documented(void **state) {
  (void)state;
  static const int32_t members[] = {0, 3, 1, 4, 2, 5};
  struct rig *rig = plan_full_square(3, 3, 6, 4 * sizeof(double));
  const struct workload *load = &rig->schedule->load;
  const salvo_grid *grid = rig->c->distribution->grid;
  const int r = grid->mine[ROWS], c = grid->mine[COLS];
  assert_int_equal(load->slices, 3);
  assert_memory_equal(load->dimension[INNER].global, members, sizeof members);
  for (int step = 0; step < 3; step++) {
    const int slice = (r + c + step) % 3;
    const int holder[SIDES] = {grid_rank(grid, r, slice), grid_rank(grid, slice, c)};
    assert_int_equal(load->slice_of_step[step], slice);
    for (int side = 0; side < SIDES; side++) {
      const struct traffic *traffic = traffic_of(rig, side, step);
      const bool travels = holder[side] != rig->context->comm.rank;
      CHECK(traffic->arriving_count == travels && traffic->leaving_count == travels);
      CHECK(travels ? traffic->arriving->peer == holder[side] : traffic->own.count == 4);
    }
  }
  close_rig(rig);
}

static void a_grid_takes_no_more_steps_than_its_longer_side(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const int ranks = salvo_context_ranks(context);
  close_clean(context);
  for (int p = 1; p <= ranks; p++) {
    if (ranks % p != 0) continue;
    struct rig *rig = plan_full_square(
        p, ranks / p, 12, (int64_t)ceil_div(12, p) * ceil_div(12, ranks / p) * SIZEOF(double));
    const int64_t longer = max64(p, ranks / p);
    assert_in_range(rig->schedule->load.slices, longer > 2 ? longer : 1, longer);
    close_rig(rig);
  }
}

int main(void) {
  const struct CMUnitTest any_grid[] = {
      cmocka_unit_test(each_product_meets_once),
      cmocka_unit_test(a_grid_takes_no_more_steps_than_its_longer_side)};
  const struct CMUnitTest nine_ranks[] = {cmocka_unit_test(the_worked_example_runs_as_documented)};
  harness_start();
  salvo_context *context = new_context(NULL);
  const int ranks = salvo_context_ranks(context);
  OK(salvo_context_destroy(context));
  return harness_stop(cmocka_run_group_tests(any_grid, NULL, NULL) +
                      (ranks == 9 ? cmocka_run_group_tests(nine_ranks, NULL, NULL) : 0));
}
