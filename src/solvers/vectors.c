#include "solvers/vectors.h"

#include "device/transfer.h"

/* Two pairs of scratch vectors. A product of matrices alternates between those of a pair. */
enum { OUTER_PAIR = OWN_VECTORS, INNER_PAIR = OWN_VECTORS + 2 };

const salvo_matrix *expression_model(const struct expression *expression) {
  const salvo_matrix *model = NULL;
  for (int t = 0; t < MOST_TERMS; t++)
    for (int i = 0; i < MOST_FACTORS && !model; i++) model = expression->terms[t].factors[i];
  return model;
}

static int64_t length_of(const salvo_matrix *matrix) {
  return axis_elements(&matrix->distribution->axis[ROWS]);
}

static salvo_status end_operation(struct vectors *v, salvo_status status) {
  if (!v->is_open) return status;
  v->is_open = false;
  if (status == SALVO_SUCCESS) status = operation_finish(&v->operation, NULL);
  return operation_close(&v->operation, status);
}

/* Brings the vectors to this matrix. */
static salvo_status begin_operation(struct vectors *v, const salvo_matrix *matrix) {
  v->operation = operation_open(TIMER_VECTOR, matrix, NULL, NULL);
  v->is_open = true;
  return applier_begin(&v->applier, &v->operation, SALVO_SUCCESS, v->buffers, BUFFERS);
}

static struct acc_memory memory_of(const struct vectors *v, int buffer) {
  return dual_memory(&v->buffers[buffer], v->operation.device);
}

static struct acc_memory memory_to_write(struct vectors *v, int buffer) {
  dual_keep_only(&v->buffers[buffer], v->operation.device);
  return memory_of(v, buffer);
}

/* After the caller's scalars comes one that is for this file. */
salvo_status vectors_draw(struct vectors *v, const salvo_matrix *model, int64_t seed) {
  TRY(end_operation(v, SALVO_SUCCESS));
  v->buffers[SCALARS].bytes = (v->scalar_count + 1) * SIZEOF(double);
  v->buffers[REDUCTION_WORK].bytes = reduction_work_bytes(length_of(model));
  TRY(begin_operation(v, model));
  draw_array(v->operation.device, memory_to_write(v, 0), length_of(model) * type_parts(model->type),
             seed);
  vectors_measure(v, REDUCTION_NORM, 0, 0, v->scalar_count);
  vectors_axpy_by(v, AXPY_SET, 1, v->scalar_count, true, 0, 0);
  return SALVO_SUCCESS;
}

salvo_status vectors_close(struct vectors *v, salvo_status status) {
  status = end_operation(v, status);
  for (int i = 0; i < BUFFERS; i++) dual_release(&v->buffers[i]);
  return status;
}

void vectors_axpy(struct vectors *v, enum axpy_action action, double factor, int from, int to) {
  const salvo_matrix *model = v->operation.matrices[0];
  axpy_array(v->operation.device, model->type, memory_to_write(v, to), memory_of(v, from),
             length_of(model), action, salvo_real(factor));
}

void vectors_axpy_by(struct vectors *v, enum axpy_action action, double factor, int scalar,
                     bool divides, int from, int to) {
  const salvo_matrix *model = v->operation.matrices[0];
  const struct stored_factor scale = {
      factor, acc_at(memory_of(v, SCALARS), scalar * SIZEOF(double)), divides};
  axpy_array_by(v->operation.device, model->type, memory_to_write(v, to), memory_of(v, from),
                length_of(model), action, scale);
}

void vectors_measure(struct vectors *v, enum reduction_kind kind, int x, int y, int scalar) {
  const salvo_matrix *model = v->operation.matrices[0];
  const struct acc_memory value = acc_at(memory_to_write(v, SCALARS), scalar * SIZEOF(double));
  reduce_array(v->operation.device,
               &(struct array_reduction){model->type, kind, length_of(model), memory_of(v, x),
                                         memory_of(v, y), memory_to_write(v, REDUCTION_WORK),
                                         value});
}

salvo_status vectors_read(struct vectors *v, int first, int count, double *values) {
  salvo_context *context = v->operation.context;
  const struct fetch fetch = {values, acc_at(memory_of(v, SCALARS), first * SIZEOF(double)),
                              count * SIZEOF(double)};
  salvo_status status = SALVO_SUCCESS;
  if (v->operation.device)
    status = device_fetch(v->operation.device, &fetch, 1);
  else
    copy_bytes(values, host_address(fetch.from, 0), fetch.bytes);
  if (context->any_rank_has_device) TRY(comm_agree(&context->comm, status));
  return comm_broadcast(&context->comm, values, fetch.bytes, 0);
}

salvo_status vectors_reduce(struct vectors *v, enum reduction_kind kind, int x, int y,
                            double *value) {
  vectors_measure(v, kind, x, y, v->scalar_count);
  return vectors_read(v, v->scalar_count, 1, value);
}

/* Multiplies vector `*x` by the factors, the last first. `*x` then names the result. */
static salvo_status apply_product(struct vectors *v, const salvo_matrix *const *factors, int pair,
                                  int *x) {
  for (int i = MOST_FACTORS - 1; i >= 0; i--) {
    if (!factors[i]) continue;
    if (factors[i] != v->operation.matrices[0]) {
      TRY(end_operation(v, SALVO_SUCCESS));
      TRY(begin_operation(v, factors[i]));
    }
    const int y = *x == pair ? pair + 1 : pair;
    TRY(applier_run(&v->applier, &v->buffers[*x], &v->buffers[y]));
    *x = y;
  }
  return SALVO_SUCCESS;
}

salvo_status vectors_apply(struct vectors *v, const struct expression *expression, int from,
                           int to) {
  TRY(apply_product(v, expression->right, OUTER_PAIR, &from));
  for (int t = 0; t < MOST_TERMS && expression->terms[t].coefficient != 0; t++) {
    int x = from;
    TRY(apply_product(v, expression->terms[t].factors, INNER_PAIR, &x));
    vectors_axpy(v, t == 0 ? AXPY_SET : AXPY_ADD, expression->terms[t].coefficient, x, to);
  }
  int result = to;
  TRY(apply_product(v, expression->left, OUTER_PAIR, &result));
  if (result != to) vectors_axpy(v, AXPY_SET, 1, result, to);
  return SALVO_SUCCESS;
}
