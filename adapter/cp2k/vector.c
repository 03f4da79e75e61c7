/* The matrix times vector of CP2K's other Arnoldi methods, which OT's preconditioners use. Nothing
 * says that the matrix is the last call's, and one product does not repay moving it to other ranks
 * or to a device. So each rank multiplies DBCSR's blocks where they lie. */
#include "../dbcsr/operand.h"
#include "host.h"
#include "routines.h"

#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>
#endif

/* All ranks hold whole vectors, and each thread has its own y. Beyond a short one, a vector must be
 * small beside a rank's or a thread's part of the matrix. */
enum { SHORT_VECTOR = 4096, ELEMENTS_PER_VECTOR_ELEMENT = 16, ELEMENTS_PER_THREAD = 16384 };

enum { MATRIX, X, Y, OPERANDS };

struct vector_product {
  struct call call;
  struct operand operands[OPERANDS];
  int64_t length, parts;
  int64_t *first; /* each block row's first element */
  double *x, *sums;
};

static enum outcome check_support(const struct vector_product *product) {
  const struct layout *matrix = &product->operands[MATRIX].layout;
  for (int i = 0; i < OPERANDS; i++) {
    const struct layout *layout = &product->operands[i].layout;
    const enum outcome outcome = call_check_layout(&product->call, layout, SALVO_DOUBLE);
    if (outcome != OUTCOME_DONE) return outcome;
    const bool has_shape = layout->block_rows == matrix->block_cols &&
                           are_equal(layout->row_sizes, matrix->col_sizes, matrix->block_cols) &&
                           (i == MATRIX ? layout->symmetry <= SALVO_SYMMETRIC
                                        : layout->cols == 1 && layout->block_cols == 1 &&
                                              layout->symmetry == SALVO_GENERAL);
    if (!has_shape) return OUTCOME_OPTION;
  }
  return OUTCOME_DONE;
}

static int64_t most_threads(void) {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

/* Leaves the matrix's blocks in THEIR_BLOCKS, y's in OUR_BLOCKS, and this rank's part of x. */
static enum outcome prepare(struct vector_product *product, bool *is_worthwhile) {
  struct group *group = product->call.group;
  struct block_list *blocks = &group->lists[THEIR_BLOCKS], *pieces = &group->lists[OUR_BLOCKS];
  const struct layout *layout = &product->operands[MATRIX].layout;
  const int64_t length = product->length = layout->rows;
  enum outcome outcome = operand_list(&product->operands[MATRIX], group, blocks);
  if (outcome == OUTCOME_DONE) outcome = operand_list(&product->operands[X], group, pieces);
  if (outcome != OUTCOME_DONE) return outcome;

  int64_t elements = 0;
  for (int64_t i = 0; i < blocks->count; i++) elements += block_elements(layout, blocks->blocks[i]);
  const int64_t repaid = elements / (ELEMENTS_PER_VECTOR_ELEMENT * length + ELEMENTS_PER_THREAD);
  *is_worthwhile = group->ranks == 1 || length <= SHORT_VECTOR || repaid > 0;
  product->parts = repaid > most_threads() ? most_threads() : repaid + (repaid == 0);

  product->first = malloc(sizeof(int64_t) * ((size_t)layout->block_rows + 1));
  product->x = calloc((size_t)((product->parts + 1) * length) + 1, sizeof(double));
  if (!product->first || !product->x) return outcome_of_allocation(NULL);
  product->sums = product->x + length;
  product->first[0] = 0;
  for (int i = 0; i < layout->block_rows; i++)
    product->first[i + 1] = product->first[i] + layout->row_sizes[i];
  for (const salvo_listed_block *piece = pieces->blocks; piece < pieces->blocks + pieces->count;
       piece++)
    for (int32_t i = 0; i < layout->row_sizes[piece->row]; i++)
      product->x[product->first[piece->row] + i] = ((const double *)piece->values)[i];

  /* A y that lacks blocks would need a new pattern. */
  outcome = operand_list(&product->operands[Y], group, pieces);
  int64_t owned = 0;
  for (int32_t i = 0; i < layout->block_rows; i++)
    owned += layout_rank(&product->operands[Y].layout, i, 0) == group->rank;
  return outcome == OUTCOME_DONE && pieces->count != owned ? OUTCOME_OPTION : outcome;
}

static void multiply_blocks(const struct vector_product *product, const salvo_listed_block *block,
                            const salvo_listed_block *end, double *y) {
  const bool has_images = product->operands[MATRIX].layout.symmetry == SALVO_SYMMETRIC;
  const int64_t *first = product->first;
  const double *x = product->x;
  for (; block < end; block++) {
    const int64_t top = first[block->row], height = first[block->row + 1] - top;
    const double *column = block->values;
    for (int64_t j = first[block->col]; j < first[block->col + 1]; j++, column += height) {
      const double factor = x[j];
      double image = 0;
#pragma omp simd reduction(+ : image)
      for (int64_t i = 0; i < height; i++) {
        y[top + i] += column[i] * factor;
        image += column[i] * x[top + i];
      }
      if (has_images && block->row != block->col) y[j] += image;
    }
  }
}

static void multiply(const struct vector_product *product, double alpha, double beta) {
  const struct group *group = product->call.group;
  const struct block_list *blocks = &group->lists[THEIR_BLOCKS],
                          *pieces = &group->lists[OUR_BLOCKS];
  const int64_t length = product->length, parts = product->parts;
  double *sums = product->sums;
  MPI_Allreduce(MPI_IN_PLACE, product->x, (int)length, MPI_DOUBLE, MPI_SUM, group->comm);
#pragma omp parallel for schedule(static) if (parts > 1)
  for (int64_t part = 0; part < parts; part++)
    multiply_blocks(product, blocks->blocks + blocks->count * part / parts,
                    blocks->blocks + blocks->count * (part + 1) / parts, sums + part * length);
  for (int64_t part = 1; part < parts; part++)
    for (int64_t i = 0; i < length; i++) sums[i] += sums[part * length + i];
  MPI_Allreduce(MPI_IN_PLACE, sums, (int)length, MPI_DOUBLE, MPI_SUM, group->comm);
  for (const salvo_listed_block *piece = pieces->blocks; piece < pieces->blocks + pieces->count;
       piece++) {
    double *y = piece->values;
    for (int64_t i = product->first[piece->row]; i < product->first[piece->row + 1]; i++, y++)
      *y = alpha * sums[i] + (beta != 0 ? beta * *y : 0);
  }
}

bool salvo_cp2k_vector(struct vector_arguments arguments) {
  struct vector_product product = {
      .operands = {operand_of(arguments.matrix), operand_of(arguments.x), operand_of(arguments.y)}};
  struct call *call = &product.call;
  bool is_worthwhile = false;
  if (!host_open_call(call, ROUTINE_VECTOR, product.operands[MATRIX].layout.communicator))
    return false;
  CALL_AGREE(call, check_support(&product));
  call_begin_phase(call, PHASE_COMPUTE);
  CALL_AGREE(call, prepare(&product, &is_worthwhile));
  if (call_goes_on(call) && !group_any(call->group, is_worthwhile)) call->outcome = OUTCOME_NO_GAIN;
  if (call_goes_on(call) && product.sums) multiply(&product, arguments.alpha, arguments.beta);
  free(product.first);
  free(product.x);
  return call_close(call);
}
