/* dbm_multiply, which contracts the tensors of RI-HFX and of low-scaling RPA and GW. */
#include "dbm.h"
#include "host.h"
#include "routines.h"

#include <limits.h>
#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>

enum { A, B, C, MATRICES };

/* If no rank has more of A and B than this, DBM is done before salvo has planned. */
enum { FEW_BLOCKS = 512, FEW_ELEMENTS = 8192 };

struct contraction {
  struct call call;
  struct dbm_arguments arguments;
  struct layout layouts[MATRICES];
  int *ranks; /* of the three grids */
};

/* The struct's fields must agree with what the functions say, before its communicator is used. */
static bool read_layout(const struct dbm *matrix, struct layout *layout) {
  const struct dbm_distribution *theirs = dbm_get_distribution(matrix);
  *layout = (struct layout){
      .type = SALVO_DOUBLE, .blocks = dbm_get_num_blocks(matrix), .is_finalized = true};
  dbm_distribution_row_dist(theirs, &layout->block_rows, &layout->row_owners);
  dbm_distribution_col_dist(theirs, &layout->block_cols, &layout->col_owners);
  dbm_get_row_sizes(matrix, &layout->block_rows, &layout->row_sizes);
  dbm_get_col_sizes(matrix, &layout->block_cols, &layout->col_sizes);
  layout->grid_rows = theirs->rows.ranks;
  layout->grid_cols = theirs->cols.ranks;
  if (theirs->rows.owners != layout->row_owners || theirs->cols.owners != layout->col_owners ||
      (int64_t)layout->grid_rows * layout->grid_cols != theirs->ranks)
    return false;
  layout->communicator = MPI_Comm_c2f(theirs->comm);
  return true;
}

static enum outcome check_support(struct contraction *contraction) {
  const int ranks = contraction->call.group->ranks;
  int *next = contraction->ranks = malloc(sizeof *next * MATRICES * (size_t)ranks);
  if (!next) return outcome_of_allocation(next);
  for (struct layout *layout = contraction->layouts; layout < contraction->layouts + MATRICES;
       layout++) {
    const enum outcome outcome = call_check_layout(&contraction->call, layout, SALVO_DOUBLE);
    if (outcome != OUTCOME_DONE) return outcome;
    layout->ranks = next;
    /* MPI numbers a Cartesian grid's ranks row by row. */
    for (int col = 0; col < layout->grid_cols; col++)
      for (int row = 0; row < layout->grid_rows; row++) *next++ = row * layout->grid_cols + col;
  }
  return OUTCOME_DONE;
}

static bool has_much(const struct dbm *a, const struct dbm *b) {
  return (int64_t)dbm_get_num_blocks(a) + dbm_get_num_blocks(b) > FEW_BLOCKS ||
         (int64_t)dbm_get_nze(a) + dbm_get_nze(b) > FEW_ELEMENTS;
}

static enum outcome list_blocks(const struct dbm *matrix, bool with_values,
                                struct block_list *list) {
  list->count = 0;
  if (list_reserve(list, dbm_get_num_blocks(matrix)) != OUTCOME_DONE) return OUTCOME_FAILURE;
#pragma omp parallel
  {
    struct dbm_iterator *iterator = NULL;
    dbm_iterator_start(&iterator, matrix);
    const int count = dbm_iterator_num_blocks(iterator);
    salvo_listed_block *blocks =
        list->blocks + __atomic_fetch_add(&list->count, count, __ATOMIC_RELAXED);
    for (int i = 0; i < count; i++) {
      int rows = 0, cols = 0;
      double *values = NULL;
      dbm_iterator_next_block(iterator, &blocks[i].row, &blocks[i].col, &values, &rows, &cols);
      blocks[i].values = with_values ? values : NULL;
    }
    dbm_iterator_stop(iterator);
  }
  return OUTCOME_DONE;
}

static void import(struct call *call, const struct dbm *theirs, bool with_values, bool is_only_read,
                   salvo_matrix *ours) {
  struct block_list *list = &call->group->lists[THEIR_BLOCKS];
  CALL_AGREE(call, list_blocks(theirs, with_values, list));
  call_take(call, ours, list, is_only_read);
}

/* This step cannot fail. `positions` has room for each block's row, and then its column. */
static void write_back(const struct contraction *contraction, const struct block_list *list,
                       int *positions) {
  struct dbm *c = contraction->arguments.c;
  /* Without a filter, DBM keeps the blocks that beta = 0 clears. */
  (contraction->arguments.eps > 0 ? dbm_clear : dbm_zero)(c);
#pragma omp parallel
  {
    const int64_t begin = list->count * omp_get_thread_num() / omp_get_num_threads(),
                  end = list->count * (omp_get_thread_num() + 1) / omp_get_num_threads();
    int *rows = positions, *cols = positions + list->count;
    for (int64_t i = begin; i < end; i++) {
      rows[i] = list->blocks[i].row;
      cols[i] = list->blocks[i].col;
    }
    dbm_reserve_blocks(c, (int)(end - begin), rows + begin, cols + begin);
#pragma omp barrier
    for (int64_t i = begin; i < end; i++) {
      int height = 0, width = 0;
      double *values = NULL;
      dbm_get_block_p(c, rows[i], cols[i], &values, &height, &width);
      if (height > 0 && width > 0)
        memcpy(values, list->blocks[i].values, sizeof *values * (size_t)height * (size_t)width);
    }
  }
}

static void export(struct contraction *contraction, salvo_matrix *c) {
  struct call *call = &contraction->call;
  struct block_list *list = &call->group->lists[OUR_BLOCKS];
  list->count = 0;
  CALL_AGREE(call, list_append(list, c));
  int *positions = malloc(sizeof *positions * (2 * (size_t)list->count + 1));
  CALL_AGREE(call, count_returned(c) > INT_MAX
                       ? tally_failure("the result is too large for DBM's 32-bit offsets")
                       : outcome_of_allocation(positions));
  if (call_goes_on(call) && positions) write_back(contraction, list, positions);
  free(positions);
}

static salvo_op op_of(bool transposes) {
  return transposes ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE;
}

bool salvo_cp2k_dbm(struct dbm_arguments arguments) {
  struct contraction contraction = {.arguments = arguments};
  struct call *call = &contraction.call;
  struct dbm *const theirs[MATRICES] = {arguments.a, arguments.b, arguments.c};
  for (int i = 0; i < MATRICES; i++) {
    if (read_layout(theirs[i], &contraction.layouts[i])) continue;
    tally.calls[ROUTINE_DBM][OUTCOME_VERSION]++;
    return false;
  }
  if (!host_open_call(call, ROUTINE_DBM, contraction.layouts[C].communicator)) return false;
  CALL_AGREE(call, check_support(&contraction));
  if (call_goes_on(call) && !group_any(call->group, has_much(arguments.a, arguments.b)))
    call->outcome = OUTCOME_NO_GAIN;

  call_begin_phase(call, PHASE_IMPORT);
  static const char *const names[MATRICES] = {"A", "B", "C"};
  salvo_matrix *ours[MATRICES] = {0};
  for (int i = 0; i < MATRICES; i++) {
    const bool has_values = i != C || arguments.beta != 0;
    ours[i] = call_matrix(call, names[i], &contraction.layouts[i], SALVO_GENERAL);
    if (has_values || arguments.retains_sparsity)
      import(call, theirs[i], has_values, i != C, ours[i]);
  }

  call_begin_phase(call, PHASE_COMPUTE);
  const salvo_multiply_options options = {
      .size = sizeof options, .eps = arguments.eps, .retain_sparsity = arguments.retains_sparsity};
  int64_t flop = 0;
  CALL_STEP(call, salvo_multiply(op_of(arguments.transposes_a), op_of(arguments.transposes_b),
                                 salvo_real(arguments.alpha), ours[A], ours[B],
                                 salvo_real(arguments.beta), ours[C], &options, &flop));
  /* Unlike DBCSR, DBM drops small blocks from a retained pattern too. */
  if (arguments.retains_sparsity && arguments.eps > 0)
    CALL_STEP(call, salvo_matrix_filter(ours[C], arguments.eps));

  call_begin_phase(call, PHASE_EXPORT);
  export(&contraction, ours[C]);
  if (arguments.flop) *arguments.flop = group_mean_flop(call->group, flop);
  free(contraction.ranks);
  return call_close(call);
}

#else

/* DBM hands out its blocks only to all of its threads at once. */
bool salvo_cp2k_dbm(struct dbm_arguments arguments) {
  (void)arguments;
  tally.calls[ROUTINE_DBM][OUTCOME_NO_GAIN]++;
  return false;
}

#endif
