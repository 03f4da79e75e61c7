/* A size that arrives garbled on the last rank is an error on all, and no request for memory. */
#include "support/dense.h"

#include <mpi.h>

#define GARBLED_SIZE ((int64_t)1 << 48)

static enum garbling { NOTHING, NOTICES, MANIFESTS } garbles;
static bool is_victim;
static int64_t word; /* of a manifest */
static int64_t countdown, garbage;
static char *arriving; /* is garbled once it is there */

static bool strikes(void) {
  return is_victim && --countdown == 0;
}

/* Only the size of a large parcel is received in this way. */
int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status) {
  const int code = PMPI_Recv(buf, count, datatype, source, tag, comm, status);
  if (garbles == NOTICES && strikes()) *(int64_t *)buf = garbage;
  return code;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(comm_receive) __real_comm_receive, __wrap_comm_receive;
__typeof__(comm_wait) __real_comm_wait, __wrap_comm_wait;

void __wrap_comm_receive(struct comm *comm, int peer, void *data, int64_t bytes) {
  __real_comm_receive(comm, peer, data, bytes);
  if (garbles == MANIFESTS && strikes()) arriving = (char *)data + word * SIZEOF(int32_t);
}

salvo_status __wrap_comm_wait(struct comm *comm) {
  TRY(__real_comm_wait(comm));
  if (arriving) copy_bytes(arriving, &(int32_t){(int32_t)garbage}, sizeof(int32_t));
  arriving = NULL;
  return SALVO_SUCCESS;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

struct stage {
  salvo_context *context;
  struct dense *model;
  salvo_matrix *a, *c;
};

/* The parcels of its blocks' values are large, and all others small. */
static struct stage open_stage(void) {
  const struct blocking blocks = blocking_of(16, (int32_t[]){30}, 1);
  struct stage stage = {new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU}),
                        .model = dense_random(&blocks, &blocks, SALVO_DOUBLE, 100, 0)};
  stage.a = dense_to_matrix(stage.model, stage.context, SALVO_DOUBLE, false);
  stage.c = dense_to_matrix(stage.model, stage.context, SALVO_DOUBLE, false);
  is_victim = salvo_context_rank(stage.context) == salvo_context_ranks(stage.context) - 1;
  return stage;
}

static void expect_caught(salvo_status (*call)(const struct stage *), enum garbling what,
                          int64_t nth, int64_t size, const char *words) {
  for (int sign = -1; sign <= 1; sign += 2) {
    struct stage stage = open_stage();
    garbles = what;
    countdown = nth;
    garbage = sign * size;
    FAILS(call(&stage), SALVO_ERROR_COMMUNICATION, words);
    garbles = NOTHING;
    CHECK(matrix_equals(stage.c, stage.context, stage.model));
    OK(call(&stage));
    salvo_matrix_destroy(stage.a);
    salvo_matrix_destroy(stage.c);
    dense_free(stage.model);
    close_clean(stage.context);
  }
}

static salvo_status transpose(const struct stage *stage) {
  return salvo_matrix_transpose(SALVO_OP_TRANSPOSE, stage->a, stage->c);
}

static void the_sizes_of_parcels_are_checked(void **state) {
  (void)state;
  expect_caught(transpose, NOTICES, 1, GARBLED_SIZE, "281474976710656 bytes");
}

static salvo_status square(const struct stage *stage) {
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), stage->a, stage->a,
                        salvo_real(1), stage->c, NULL, NULL);
}

/* On a 2 x 2 grid, the first manifest follows two messages to a broker and two from one. */
static void manifests_are_checked(void **state) {
  (void)state;
  static const char *const words[] = {"as a slice", "bytes of index", "bytes of index",
                                      "as a block"};
  for (word = 0; word < COUNT_OF(words); word++)
    expect_caught(square, MANIFESTS, 5, 1 << 30, words[word]);
}

int main(void) {
  use_threads(1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_sizes_of_parcels_are_checked),
                                     cmocka_unit_test(manifests_are_checked)};
  return RUN_TESTS(tests);
}
