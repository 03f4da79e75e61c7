/* The public product with a vector, whose arrays are whole on every rank. */
#include "ops/vector.h"

struct product_call {
  const salvo_matrix *matrix;
  salvo_scalar alpha, beta;
  const char *x;
  char *y;
};

static int64_t length_of(const struct product_call *p, int which) {
  return axis_elements(&p->matrix->distribution->axis[which]);
}

static salvo_status check(struct product_call *p) {
  TRY(check_array(p->x, length_of(p, COLS), "x"));
  TRY(check_array(p->y, length_of(p, ROWS), "y"));
  TRY(scalar_round(p->matrix->type, "alpha", &p->alpha));
  return scalar_round(p->matrix->type, "beta", &p->beta);
}

static void update_y(const struct product_call *p, const void *from, enum axpy_action action,
                     salvo_scalar factor) {
  axpy_array(NULL, p->matrix->type, host_memory_at(p->y), host_memory_at(from), length_of(p, ROWS),
             action, factor);
}

enum { X, Y, VECTORS };

static salvo_status multiply_alone(struct applier *applier, const struct product_call *p) {
  struct dual_buffer *vectors = applier->vectors;
  TRY(dual_create(&vectors[X], &p->matrix->context->host, NULL, LABEL_VECTORS, length_of(p, COLS),
                  type_bytes(p->matrix->type)));
  copy_bytes(vectors[X].host, p->x, vectors[X].bytes);
  TRY(applier_select(applier, p->matrix, SALVO_SUCCESS));
  applier_run(applier, &vectors[X], &vectors[Y]);
  TRY(dual_bring(&vectors[Y], NULL));
  const bool adds = !scalar_equals(p->beta, 0);
  if (adds) update_y(p, p->y, AXPY_SET, p->beta);
  update_y(p, vectors[Y].host, adds ? AXPY_ADD : AXPY_SET, p->alpha);
  return SALVO_SUCCESS;
}

static void pick_from_x(const struct product_call *p, const struct line_set *lines, char *pieces) {
  const int64_t *first = p->matrix->distribution->axis[COLS].first;
  const int64_t element = type_bytes(p->matrix->type);
  for (int64_t line = 0; line < lines->count; line++)
    copy_bytes(pieces + lines->first[line] * element, p->x + first[lines->global[line]] * element,
               line_set_size(lines, line) * element);
}

static void add_to_y(const struct product_call *p, const struct line_set *lines,
                     const char *pieces) {
  const int64_t *first = p->matrix->distribution->axis[ROWS].first;
  const int64_t element = type_bytes(p->matrix->type);
  for (int64_t line = 0; line < lines->count; line++) {
    const struct axpy axpy = {
        .rows = (int32_t)line_set_size(lines, line), .cols = 1, .action = AXPY_ADD};
    if (axpy.rows > 0)
      block_axpy(p->matrix->type, p->y + first[lines->global[line]] * element,
                 pieces + lines->first[line] * element, &axpy, p->alpha);
  }
}

/* All ranks need all of y, so one reduction in the caller's array takes the place of an exchange,
 * whose plan would serve only this product. Rank 0 brings beta y to it. */
static salvo_status multiply_together(struct applier *applier, const struct product_call *p,
                                      salvo_status status) {
  struct comm *comm = &p->matrix->context->comm;
  const salvo_type type = p->matrix->type;
  TRY(applier_select(applier, p->matrix, status));
  const struct matvec_plan *plan = applier->plan;
  pick_from_x(p, &plan->lines[COLS], plan->footprints[COLS]);
  TRY(comm_agree(comm, applier_multiply_footprints(applier)));
  if (comm->rank == 0 && !scalar_equals(p->beta, 0))
    update_y(p, p->y, AXPY_SET, p->beta);
  else
    zero_bytes(p->y, length_of(p, ROWS) * type_bytes(type));
  add_to_y(p, &plan->lines[ROWS], plan->footprints[ROWS]);
  const int64_t reals = length_of(p, ROWS) * type_parts(type);
  return type_is_double(type) ? comm_reduce_reals(comm, REDUCE_SUM, (void *)p->y, reals)
                              : comm_sum_floats(comm, (void *)p->y, reals);
}

salvo_status salvo_matrix_multiply_vector(salvo_op op, salvo_scalar alpha, const salvo_matrix *a,
                                          const void *x, salvo_scalar beta, void *y) {
  REQUIRE_POINTER(a);
  const struct call call = {__func__,
                            {matrix_argument("the matrix", a), integer_argument("op", op),
                             scalar_argument("alpha", alpha), scalar_argument("beta", beta)}};
  TRY(begin_composite(&call, a, NULL, op_check(op)));
  TRY(vector_check_length(a));
  salvo_matrix *expanded = NULL;
  if (!applier_takes(op, a)) TRY(create_expanded(op, a, &expanded));
  struct dual_buffer vectors[VECTORS] = {{0}};
  struct product_call p = {expanded ? expanded : a, alpha, beta, x, y};
  const bool is_alone = a->context->comm.size == 1;
  struct applier applier = {vectors, is_alone ? VECTORS : 0, .shares_nothing = true};
  salvo_status status = check(&p);
  if (!is_alone)
    status = multiply_together(&applier, &p, status);
  else if (status == SALVO_SUCCESS)
    status = multiply_alone(&applier, &p);
  status = applier_close(&applier, status);
  salvo_matrix_destroy(expanded);
  return status;
}
