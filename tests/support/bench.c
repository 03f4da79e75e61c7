#include "support/bench.h"

#include <math.h>

struct dense *new_model(struct bench *b) {
  const struct blocking m = blocking_of(BLOCKS, (const int32_t[]){4, 1, 5, 2}, 4);
  CHECK(b->count < MOST_MODELS);
  struct dense *model = b->models[b->count++] = dense_empty(&m, &m);
  FOR_BLOCKS(model, i, j) * presence(model, i, j) = true;
  return model;
}

/* From rotations. */
struct dense *random_vectors(struct bench *b) {
  struct dense *q = new_model(b);
  for (int i = 0; i < N; i++) *value_at(q, i, i) = 1;
  for (int turn = 0; turn < 4 * N; turn++) {
    const int64_t i = random_below(N), j = (i + 1 + random_below(N - 1)) % N;
    const double angle = 3 * random_signed();
    const double complex sine =
        sin(angle) * (b->type == SALVO_DOUBLE ? 1 : cexp(3 * I * random_signed()));
    for (int r = 0; r < N; r++) {
      const double complex x = *value_at(q, r, i), y = *value_at(q, r, j);
      *value_at(q, r, i) = cos(angle) * x + sine * y;
      *value_at(q, r, j) = cos(angle) * y - conj(sine) * x;
    }
  }
  return q;
}

struct dense *compose(struct bench *b, const struct dense *left, const double *values, double power,
                      const struct dense *right) {
  struct dense *model = new_model(b);
  FOR_ELEMENTS(model, i, j, r, c)
  for (int k = 0; k < N; k++)
    *value_at(model, r, c) +=
        *value_at(left, r, k) * pow(values[k], power) * conj(*value_at(right, c, k));
  return model;
}

salvo_matrix *hermitian_input(struct bench *b, struct dense *model) {
  dense_mirror(model, SALVO_HERMITIAN)->symmetry = one_in(3) ? SALVO_GENERAL : SALVO_HERMITIAN;
  return dense_to_matrix(model, b->context, b->type, one_in(2));
}

salvo_matrix *with_eigenvalues(struct bench *b, const double *values) {
  return hermitian_input(b, compose(b, b->vectors, values, 1, b->vectors));
}

salvo_matrix *new_result(struct bench *b) {
  return hermitian_input(b, new_model(b));
}

void expect(struct bench *b, salvo_matrix *matrix, const struct dense *wanted, double tolerance) {
  struct dense *found = dense_from_matrix(matrix, b->context);
  double error = 0, size = 0;
  FOR_ELEMENTS(wanted, i, j, r, c) {
    error = hypot(error, cabs(*value_at(found, r, c) - *value_at(wanted, r, c)));
    size = hypot(size, cabs(*value_at(wanted, r, c)));
  }
  if (!(error <= tolerance * size))
    FAIL_TEST("off by %g of %g, with the filter %g", error, size, b->options.eps);
  dense_free(found);
}

static void count_reports(const salvo_progress *progress, void *user) {
  CHECK(progress->iteration >= 1 && progress->occupancy >= 0 && progress->occupancy <= 1 &&
        progress->seconds >= 0);
  ((struct bench *)user)->reports++;
}

static int stride = 1;

void bench_read_arguments(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "brief") == 0) stride = 3;
}

void bench_run(void **state) {
  for (int i = 0; i < 4; i += stride) {
    seed_random((uint64_t)i + 50);
    struct bench b = {.context = varied_context(),
                      .type = i % 2 ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE};
    b.options = (salvo_solver_options){.size = sizeof b.options,
                                       .eps = i / 2 ? 1e-8 : 0,
                                       .on_progress = count_reports,
                                       .user = &b};
    b.vectors = random_vectors(&b);
    (*(void (**)(struct bench *)) * state)(&b);
    while (b.count-- > 0) dense_free(b.models[b.count]);
    OK(salvo_context_destroy(b.context));
  }
}

void spread(double *values, double first, double ratio) {
  for (int i = 0; i < N; i++) values[i] = first * pow(ratio, i / (N - 1.0));
}

/* With orbitals C = U D^-1 V^H, S = U D^2 U^H and H = (S C) E (S C)^H. */
struct pencil make_pencil(struct bench *b, const double *energies) {
  double scales[N];
  spread(scales, 0.3, 6);
  const struct dense *v = random_vectors(b), *duals = compose(b, b->vectors, scales, 1, v);
  salvo_matrix *h = hermitian_input(b, compose(b, duals, energies, 1, duals));
  salvo_matrix *s = hermitian_input(b, compose(b, b->vectors, scales, 2, b->vectors));
  return (struct pencil){h, s, compose(b, b->vectors, scales, -1, v)};
}
