/* A size that arrives garbled on the last rank is an error on all, and no request for memory. */
#include "faults/scene.h"

#define GARBLED_SIZE ((int64_t)1 << 48)

static bool is_victim;
static int64_t countdown, garbage;

static bool strikes(void) {
  return is_victim && --countdown == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(comm_all_to_all) __real_comm_all_to_all, __wrap_comm_all_to_all;

salvo_status __wrap_comm_all_to_all(struct comm *comm, int64_t *values) {
  TRY(__real_comm_all_to_all(comm, values));
  if (strikes()) values[0] = garbage;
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

int main(void) {
  use_threads(1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_sizes_of_routed_blocks_are_checked)};
  return RUN_TESTS(tests);
}
