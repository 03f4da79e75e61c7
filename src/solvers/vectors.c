#include "solvers/vectors.h"

#include "device/transfer.h"

#include <math.h>

/* Two pairs of scratch vectors. A product of matrices alternates between those of a pair. */
enum { OUTER_PAIR = OWN_VECTORS, INNER_PAIR = OWN_VECTORS + 2 };

const salvo_matrix *expression_model(const struct expression *expression) {
  const salvo_matrix *model = NULL;
  for (int t = 0; t < MOST_TERMS; t++)
    for (int i = 0; i < MOST_FACTORS && !model; i++) model = expression->terms[t].factors[i];
  return model;
}

static salvo_type type_of(const struct vectors *v) {
  return v->applier.operation.matrices[0]->type;
}

static struct acc_memory memory_of(const struct vectors *v, int buffer) {
  return dual_memory(&v->buffers[buffer], applier_place(&v->applier));
}

static struct acc_memory memory_to_write(struct vectors *v, int buffer) {
  dual_keep_only(&v->buffers[buffer], applier_place(&v->applier));
  return memory_of(v, buffer);
}

static void draw_share(const struct homes *homes, int64_t parts, int64_t seed, double *to) {
  const struct line_set *share = &homes->share;
  const int64_t *first = homes->distribution->axis[ROWS].first;
  for (const int32_t *i = share->global; i < share->global + share->count; i++)
    for (int64_t real = first[*i] * parts; real < first[*i + 1] * parts; real++)
      *to++ = start_element(real, seed);
}

/* After the caller's scalars comes one that is for this file. */
salvo_status vectors_draw(struct vectors *v, const salvo_matrix *model, int64_t seed) {
  struct applier *applier = &v->applier;
  const bool is_alone = model->context->comm.size == 1;
  const int64_t parts = type_parts(model->type);
  applier->vectors = v->buffers;
  applier->vector_count = is_alone ? BUFFERS : REDUCTION_WORK;
  v->buffers[SCALARS].bytes = (v->scalar_count + 1) * SIZEOF(double);
  v->buffers[REDUCTION_WORK].bytes =
      reduction_work_bytes(axis_elements(&model->distribution->axis[ROWS]));
  TRY(applier_select(applier, model, SALVO_SUCCESS));
  if (is_alone)
    draw_array(applier_place(applier), memory_to_write(v, 0), applier->length * parts, seed);
  else
    draw_share(&applier->homes, parts, seed, v->buffers[0].host);
  TRY(vectors_measure(v, REDUCTION_NORM, 0, 0, v->scalar_count));
  vectors_axpy_by(v, AXPY_SET, 1, v->scalar_count, true, 0, 0);
  return SALVO_SUCCESS;
}

salvo_status vectors_close(struct vectors *v, salvo_status status) {
  return applier_close(&v->applier, status);
}

void vectors_axpy(struct vectors *v, enum axpy_action action, double factor, int from, int to) {
  axpy_array(applier_place(&v->applier), type_of(v), memory_to_write(v, to), memory_of(v, from),
             v->applier.length, action, salvo_real(factor));
}

void vectors_axpy_by(struct vectors *v, enum axpy_action action, double factor, int scalar,
                     bool divides, int from, int to) {
  const struct stored_factor scale = {
      factor, acc_at(memory_of(v, SCALARS), scalar * SIZEOF(double)), divides};
  axpy_array_by(applier_place(&v->applier), type_of(v), memory_to_write(v, to), memory_of(v, from),
                v->applier.length, action, scale);
}

/* Turns this rank's part of a measure into the whole, in one reduction that also carries the ranks'
 * failures. As in Blue's algorithm, small, ordinary and large norms have a scale and a sum each, so
 * that no square overflows or underflows. */
static salvo_status combine_over_ranks(struct applier *applier, enum reduction_kind kind,
                                       double *value) {
  enum { SMALL, ORDINARY, LARGE, FAILURES, SUMS };
  static const double scales[] = {[SMALL] = 0x1p600, [ORDINARY] = 1, [LARGE] = 0x1p-600};
  struct comm *comm = &applier->context->comm;
  const uint64_t bits = magnitude_bits(*value);
  const int range = kind != REDUCTION_NORM            ? ORDINARY
                    : bits < magnitude_bits(0x1p-450) ? SMALL
                    : bits > magnitude_bits(0x1p450)  ? LARGE
                                                      : ORDINARY;
  const double scaled = *value * scales[range];
  double sums[SUMS] = {[FAILURES] = applier->failure != SALVO_SUCCESS};
  sums[range] = kind == REDUCTION_NORM ? scaled * scaled : scaled;
  TRY(comm_reduce_reals(comm, REDUCE_SUM, sums, SUMS));
  if (sums[FAILURES] != 0) return comm_agree(comm, applier->failure);
  *value = kind == REDUCTION_NORM ? 0 : sums[ORDINARY];
  for (int i = SMALL; kind == REDUCTION_NORM && i <= LARGE; i++)
    *value = hypot(*value, sqrt(sums[i]) / scales[i]);
  return SALVO_SUCCESS;
}

salvo_status vectors_measure(struct vectors *v, enum reduction_kind kind, int x, int y,
                             int scalar) {
  struct applier *applier = &v->applier;
  if (applier_is_distributed(applier)) {
    double *value = (double *)v->buffers[SCALARS].host + scalar;
    *value = reduction_value(kind, block_reduce(type_of(v), kind, v->buffers[x].host,
                                                v->buffers[y].host, applier->length, 1));
    return combine_over_ranks(applier, kind, value);
  }
  const struct acc_memory value = acc_at(memory_to_write(v, SCALARS), scalar * SIZEOF(double));
  reduce_array(applier_place(applier),
               &(struct array_reduction){type_of(v), kind, applier->length, memory_of(v, x),
                                         memory_of(v, y), memory_to_write(v, REDUCTION_WORK),
                                         value});
  return SALVO_SUCCESS;
}

salvo_status vectors_read(struct vectors *v, int first, int count, double *values) {
  struct device *place = applier_place(&v->applier);
  const struct fetch fetch = {values, acc_at(memory_of(v, SCALARS), first * SIZEOF(double)),
                              count * SIZEOF(double)};
  if (place) return device_fetch(place, &fetch, 1);
  copy_bytes(values, host_address(fetch.from, 0), fetch.bytes);
  return SALVO_SUCCESS;
}

salvo_status vectors_reduce(struct vectors *v, enum reduction_kind kind, int x, int y,
                            double *value) {
  TRY(vectors_measure(v, kind, x, y, v->scalar_count));
  return vectors_read(v, v->scalar_count, 1, value);
}

/* Multiplies vector `*x` by the factors, the last first. `*x` then names the result. */
static salvo_status apply_product(struct vectors *v, const salvo_matrix *const *factors, int pair,
                                  int *x) {
  for (int i = MOST_FACTORS - 1; i >= 0; i--) {
    if (!factors[i]) continue;
    TRY(applier_select(&v->applier, factors[i], SALVO_SUCCESS));
    const int y = *x == pair ? pair + 1 : pair;
    applier_run(&v->applier, &v->buffers[*x], &v->buffers[y]);
    *x = y;
  }
  return SALVO_SUCCESS;
}

/* Chebyshev's recurrence, in which three of the scratch vectors take turns. */
static salvo_status subtract_series(struct vectors *v, const struct expression *expression,
                                    int from, int to) {
  const struct series *series = expression->series;
  TRY(applier_select(&v->applier, expression->argument, SALVO_SUCCESS));
  vectors_axpy(v, AXPY_ADD, -series->coefficients[0], from, to);
  for (int j = 1, before = from, now = from; j <= series->degree; j++) {
    const int next = OUTER_PAIR + j % 3;
    applier_run(&v->applier, &v->buffers[now], &v->buffers[next]);
    if (j > 1) {
      vectors_axpy(v, AXPY_SET, 2, next, next);
      vectors_axpy(v, AXPY_ADD, -1, before, next);
    }
    vectors_axpy(v, AXPY_ADD, -series->coefficients[j], next, to);
    before = now;
    now = next;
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
  if (expression->series) TRY(subtract_series(v, expression, from, to));
  int result = to;
  TRY(apply_product(v, expression->left, OUTER_PAIR, &result));
  if (result != to) vectors_axpy(v, AXPY_SET, 1, result, to);
  return SALVO_SUCCESS;
}
