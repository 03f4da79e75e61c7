/* A size that arrives garbled on the last rank is an error on all, and no request for memory. */
#include "faults/scene.h"

#define GARBLED_SIZE ((int64_t)1 << 48)

static bool is_victim, garbles_indices;
static int64_t word; /* of a message about an index */
static int64_t countdown, garbage;
static int64_t *arriving; /* is garbled once it is there */

static bool strikes(void) {
  return is_victim && --countdown == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(comm_all_to_all) __real_comm_all_to_all, __wrap_comm_all_to_all;
__typeof__(comm_receive) __real_comm_receive, __wrap_comm_receive;
__typeof__(comm_wait) __real_comm_wait, __wrap_comm_wait;

salvo_status __wrap_comm_all_to_all(struct comm *comm, int64_t *values) {
  TRY(__real_comm_all_to_all(comm, values));
  if (strikes()) values[0] = garbage;
  return SALVO_SUCCESS;
}

void __wrap_comm_receive(struct comm *comm, int peer, void *data, int64_t bytes) {
  __real_comm_receive(comm, peer, data, bytes);
  if (garbles_indices && strikes()) arriving = (int64_t *)data + word;
}

salvo_status __wrap_comm_wait(struct comm *comm) {
  TRY(__real_comm_wait(comm));
  if (arriving) *arriving = garbage;
  arriving = NULL;
  return SALVO_SUCCESS;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct scene *open_scene(void) {
  struct scene *scene = scene_open((salvo_context_options){.backend = SALVO_BACKEND_CPU});
  is_victim = salvo_context_rank(scene->context) == salvo_context_ranks(scene->context) - 1;
  return scene;
}

static void expect_caught(struct scene *scene, salvo_status (*call)(struct scene *), int64_t nth,
                          const char *words) {
  for (int sign = -1; sign <= 1; sign += 2) {
    scene_reset(scene, SALVO_MEMORY_HOST);
    const struct snapshot before = scene_snapshot(scene);
    countdown = nth;
    garbage = sign * GARBLED_SIZE;
    FAILS(call(scene), SALVO_ERROR_COMMUNICATION, words);
    const struct snapshot after = scene_snapshot(scene);
    CHECK(memcmp(&before, &after, sizeof before) == 0);
    OK(call(scene));
  }
}

static salvo_status transpose(struct scene *scene) {
  return salvo_matrix_transpose(SALVO_OP_TRANSPOSE, scene->matrices[TINY],
                                scene->matrices[TINY_RESULT]);
}

static void the_sizes_of_routed_blocks_are_checked(void **state) {
  (void)state;
  struct scene *scene = open_scene();
  expect_caught(scene, transpose, 1, "281474976710656 blocks");
  expect_caught(scene, transpose, 2, "281474976710656 bytes");
  scene_close(scene);
}

/* On a square grid nothing is routed, so the first two messages are an index's size and itself. */
static salvo_status square(struct scene *scene) {
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), scene->matrices[TINY],
                        scene->matrices[TINY], salvo_real(1), scene->matrices[TINY_RESULT], NULL,
                        NULL);
}

static void the_sizes_of_panels_are_checked(void **state) {
  (void)state;
  struct scene *scene = open_scene();
  garbles_indices = true;
  expect_caught(scene, square, 1, "281474976710656 bytes of index");
  expect_caught(scene, square, 2, "281474976710656 elements");
  word = 1;
  expect_caught(scene, square, 2, "281474976710656 blocks in a row");
  garbles_indices = false;
  scene_close(scene);
}

int main(void) {
  use_threads(1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_sizes_of_routed_blocks_are_checked),
                                     cmocka_unit_test(the_sizes_of_panels_are_checked)};
  return RUN_TESTS(tests);
}
