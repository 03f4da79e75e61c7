/* The public product with a vector, whose arrays are whole on every rank. */
#include "ops/vector.h"

struct update {
  salvo_type type;
  salvo_scalar alpha, beta;
};

static void update_piece(struct update u, void *y, const void *product, int32_t elements) {
  const bool adds = !scalar_equals(u.beta, 0);
  if (adds) block_axpy(u.type, y, y, &(struct axpy){.rows = elements, .cols = 1}, u.beta);
  block_axpy(u.type, y, product,
             &(struct axpy){.rows = elements, .cols = 1, .action = adds ? AXPY_ADD : AXPY_SET},
             u.alpha);
}

/* Each rank updates its share of y, and then gets the others'. */
static salvo_status update_shared(const struct applier *applier, struct update u, char *y,
                                  const char *product) {
  const struct line_set *share = &applier->homes.share;
  const struct axis *rows = &applier->homes.distribution->axis[ROWS];
  const int64_t element = type_bytes(u.type);
  int64_t done = 0;
  for (int64_t line = 0; line < share->count; line++) {
    const int32_t i = share->global[line];
    zero_bytes(y + done * element, (rows->first[i] - done) * element);
    update_piece(u, y + rows->first[i] * element, product + share->first[line] * element,
                 rows->size[i]);
    done = rows->first[i + 1];
  }
  zero_bytes(y + done * element, (axis_elements(rows) - done) * element);
  return comm_or_bytes(&applier->context->comm, y, axis_elements(rows) * element);
}

enum { Y, X, VECTORS };

static salvo_status multiply(struct applier *applier, const salvo_matrix *matrix, struct update u,
                             const void *x, void *y) {
  salvo_context *context = matrix->context;
  struct dual_buffer *vectors = applier->vectors;
  const int64_t rows = axis_elements(&matrix->distribution->axis[ROWS]),
                cols = axis_elements(&matrix->distribution->axis[COLS]);
  const bool is_alone = context->comm.size == 1;
  salvo_status status = check_array(x, cols, "x");
  if (status == SALVO_SUCCESS) status = check_array(y, rows, "y");
  if (status == SALVO_SUCCESS) status = scalar_round(u.type, "alpha", &u.alpha);
  if (status == SALVO_SUCCESS) status = scalar_round(u.type, "beta", &u.beta);
  /* On one rank, a copy of x follows the matrix. On several, the caller's is read in place. */
  applier->vector_count = is_alone ? VECTORS : X;
  if (status == SALVO_SUCCESS && is_alone)
    status =
        dual_create(&vectors[X], &context->host, NULL, LABEL_VECTORS, cols, type_bytes(u.type));
  if (status == SALVO_SUCCESS && is_alone) copy_bytes(vectors[X].host, x, vectors[X].bytes);
  TRY(applier_select(applier, matrix, status));
  applier_run(applier, is_alone ? &vectors[X] : &(struct dual_buffer){.host = (void *)x},
              &vectors[Y]);
  TRY(comm_agree(&context->comm, is_alone ? dual_bring(&vectors[Y], NULL) : applier->failure));
  if (rows == 0) return SALVO_SUCCESS;
  if (!is_alone) return update_shared(applier, u, y, vectors[Y].host);
  update_piece(u, y, vectors[Y].host, (int32_t)rows);
  return SALVO_SUCCESS;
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
  struct applier applier = {.vectors = vectors, .has_whole_x = true};
  const salvo_status status =
      applier_close(&applier, multiply(&applier, expanded ? expanded : a,
                                       (struct update){a->type, alpha, beta}, x, y));
  salvo_matrix_destroy(expanded);
  return status;
}
