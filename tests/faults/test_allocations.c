/* Refuses the 1st, 2nd, ... request for memory of each public call, on one rank.
 *
 * Usage: test_allocations BACKEND MOST MOST_IF_LONG [FUNCTION...]
 * Of a call's requests to one source, at most so many are refused, evenly spread; 0 means all. */
#include "faults/calls.h"
#include "faults/refusal.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const source_names[SOURCES] = {"host", "pinned", "device", "malloc", "calloc"};

static salvo_context_options options;
static int64_t most_refusals[2];
static char **only_functions;

struct run {
  struct scene *scene;
  const struct public_call *call;
  salvo_memory_space space; /* where the matrices start */
  int victim;
  struct refusal refusal;
  struct snapshot before, after;
  int64_t used[MEMORY_SPACES];
  int64_t failures[SOURCES], survivals[SOURCES];
};

static void expect(const struct run *run, bool holds, const char *what) {
  if (holds) return;
  FAIL_TEST("%s %s, from the %s%s, with %s request %" PRId64 "%s refused on rank %d: %s (%s)",
            run->call->function, run->call->form, source_names[run->space],
            run->refusal.device_is_full ? ", which is full" : "", source_names[run->refusal.source],
            run->refusal.nth, run->refusal.persists ? " and on" : "", run->victim, what,
            salvo_error_message());
}

static void on_warning(const char *text, void *user) {
  (void)user;
  if (!strstr(text, "pageable") && !strstr(text, "no memory to load"))
    FAIL_TEST("warning: %s", text);
}

/* Returns the number of requests that the victim saw. */
static int64_t make_call(const struct run *run, struct refusal refusal, salvo_status *status) {
  salvo_context *context = run->scene->context;
  const bool is_victim = context->comm.rank == run->victim;
  set_message("%s", "");
  refusal_start(is_victim ? refusal : (struct refusal){0});
  *status = run->call->make(run->scene, run->call->variant);
  const int64_t requests = refusal_stop();
  const int64_t outcome =
      *status == SALVO_SUCCESS ? 0 : (int64_t)words_argument("", salvo_error_message()).value;
  int64_t most[] = {is_victim ? requests : 0, outcome, ~outcome, *status, -(int64_t)*status};
  OK(comm_reduce_integers(&context->comm, REDUCE_MAX, most, COUNT_OF(most)));
  expect(run, most[1] == ~most[2] && most[3] == -most[4], "the ranks' outcomes differ");
  expect(run, context->timers.depth == 0, "a timer is left running");
  expect(run, !context->device.is_given_up, "the device is given up");
  return most[0];
}

static void expect_failed_cleanly(const struct run *run, salvo_status status) {
  struct scene *scene = run->scene;
  const char *cause = run->refusal.source >= MALLOC ? "no memory" : REFUSAL_MESSAGE;
  expect(run, status == SALVO_ERROR_MEMORY, "the status is not SALVO_ERROR_MEMORY");
  expect(run, strstr(salvo_error_message(), cause), "the message lacks the cause");
  expect(run, !scene->new_matrix && !scene->new_distribution && !scene->new_grid,
         "a handle is returned");
  const struct snapshot now = scene_snapshot(scene);
  for (enum role role = 0; role < ROLES; role++) {
    const bool may_be_empty = (run->call->traits & EMPTIES_C) && (role == C || role == TINY_RESULT);
    expect(run,
           now.matrices[role] == run->before.matrices[role] ||
               (may_be_empty && now.matrices[role] == 0),
           "a matrix has changed");
  }
  expect(run, now.file == run->before.file, "the file has changed");
}

/* Returns whether any request followed the refused one. */
static bool try_refusal(struct run *run) {
  salvo_status status = SALVO_SUCCESS;
  const int64_t requests = make_call(run, run->refusal, &status);
  (status == SALVO_SUCCESS ? run->survivals : run->failures)[run->refusal.source]++;
  if (status != SALVO_SUCCESS) {
    expect_failed_cleanly(run, status);
    expect(run, run->call->make(run->scene, run->call->variant) == SALVO_SUCCESS,
           "the next call fails");
  }
  const struct snapshot now = scene_snapshot(run->scene);
  expect(run, memcmp(&now, &run->after, sizeof now) == 0, "the result differs");
  call_prepare(run->call, run->scene, run->space);
  for (int space = 0; space < MEMORY_SPACES; space++)
    expect(run, context_pool(run->scene->context, space)->stats.used == run->used[space],
           "memory has leaked");
  return requests > run->refusal.nth;
}

/* Also records what a call that is refused nothing does. */
static int64_t count_requests(struct run *run, struct refusal refusal) {
  salvo_status status = SALVO_SUCCESS;
  run->refusal = refusal;
  call_prepare(run->call, run->scene, run->space);
  run->before = scene_snapshot(run->scene);
  call_prepare(run->call, run->scene, run->space);
  const int64_t requests = make_call(run, run->refusal, &status);
  OK(status);
  run->after = scene_snapshot(run->scene);
  call_prepare(run->call, run->scene, run->space);
  for (int space = 0; space < MEMORY_SPACES; space++)
    run->used[space] = context_pool(run->scene->context, space)->stats.used;
  return requests;
}

static void refuse_each(struct run *run, salvo_memory_space space, struct refusal refusal) {
  run->space = space;
  const int64_t requests = count_requests(run, refusal);
  const int64_t most = most_refusals[(run->call->traits & LONG) != 0];
  const int64_t stride = most > 0 ? max64(ceil_div(requests, most), 1) : 1;
  /* Forms of one call begin alike, so each starts elsewhere. */
  for (refusal.nth = 1 + (run->call - public_calls) % stride; refusal.nth <= requests;
       refusal.nth += stride) {
    run->refusal = refusal;
    run->refusal.persists = try_refusal(run);
    if (run->refusal.persists) try_refusal(run);
  }
}

static void refuse_each_source(struct run *run) {
  const bool has_device = options.backend != SALVO_BACKEND_CPU;
  const bool is_new = run->call->traits & OWN_CONTEXT;
  refuse_each(run, SALVO_MEMORY_HOST, (struct refusal){.source = HOST_POOL});
  refuse_each(run, SALVO_MEMORY_HOST, (struct refusal){.source = CALLOC});
  /* In a context that is in use, this is the pools' bookkeeping, which is the same everywhere. */
  if (is_new || (!has_device && salvo_context_ranks(run->scene->context) == 1))
    refuse_each(run, SALVO_MEMORY_HOST, (struct refusal){.source = MALLOC});
  if (!has_device) return;
  refuse_each(run, SALVO_MEMORY_HOST, (struct refusal){.source = PINNED_POOL});
  refuse_each(run, SALVO_MEMORY_HOST, (struct refusal){.source = DEVICE_POOL});
  if (!run->scene->uses_matrices) return;
  for (enum source source = HOST_POOL; source <= DEVICE_POOL; source++)
    refuse_each(run, SALVO_MEMORY_DEVICE, (struct refusal){.source = source});
  if (!(run->call->traits & LOCAL))
    refuse_each(run, SALVO_MEMORY_DEVICE,
                (struct refusal){.source = HOST_POOL, .device_is_full = true});
}

static bool is_chosen(const struct public_call *call, int ranks) {
  if ((call->traits & LOCAL) && ranks > 1) return false;
  if ((call->traits & CPU_ONLY) && options.backend != SALVO_BACKEND_CPU) return false;
  bool is_named = !*only_functions;
  for (char **name = only_functions; *name; name++) is_named |= strcmp(*name, call->function) == 0;
  return is_named;
}

static void each_request_of_each_call_may_be_refused(void **state) {
  (void)state;
  struct run run = {.scene = scene_open(options)};
  const int ranks = salvo_context_ranks(run.scene->context);
  const bool speaks = salvo_context_rank(run.scene->context) == 0;
  for (run.call = public_calls; run.call->make; run.call++) {
    if (!is_chosen(run.call, ranks)) continue;
    call_rehearse(run.call, run.scene);
    run.victim = ranks - 1;
    refuse_each_source(&run);
    run.victim = 0; /* which alone opens files */
    if (ranks > 1 && run.scene->uses_files) refuse_each_source(&run);
  }
  scene_close(run.scene);
  assert_int_equal(heap_blocks_alive(), 0);
  for (enum source source = 0; speaks && source < SOURCES; source++)
    printf("%s: %" PRId64 " refusals failed a call, and %" PRId64 " were survived\n",
           source_names[source], run.failures[source], run.survivals[source]);
  CHECK(run.failures[HOST_POOL] > 0);
  if (*only_functions) return;
  CHECK(run.failures[MALLOC] > 0 && run.failures[CALLOC] > 0);
  if (options.backend != SALVO_BACKEND_CPU)
    CHECK(run.survivals[PINNED_POOL] > 0 && run.survivals[DEVICE_POOL] > 0);
}

/* Otherwise the sweep would miss the memory of coarsening. */
static void the_coarsened_form_coarsens(void **state) {
  (void)state;
  struct run run = {.scene = scene_open((salvo_context_options){.backend = SALVO_BACKEND_CPU}),
                    .call = public_calls};
  while (strcmp(run.call->form, "coarsened") != 0) run.call++;
  call_rehearse(run.call, run.scene);
  run.victim = salvo_context_ranks(run.scene->context) - 1;
  const int64_t when_coarsening = count_requests(&run, (struct refusal){.source = HOST_POOL});
  run.scene->context->cpu.coarse_edge = 0;
  CHECK(when_coarsening > count_requests(&run, (struct refusal){.source = HOST_POOL}) + 20);
  scene_close(run.scene);
}

int main(int argc, char **argv) {
  if (argc < 4) return fprintf(stderr, "see the usage in %s\n", __FILE__), 2;
  options.on_warning = on_warning;
  options.backend = SALVO_BACKEND_OPENCL;
  while (options.backend > SALVO_BACKEND_CPU && strcmp(argv[1], backend_name(options.backend)) != 0)
    options.backend--;
  for (int i = 0; i < COUNT_OF(most_refusals); i++)
    most_refusals[i] = strtol(argv[2 + i], NULL, 10);
  only_functions = argv + 4;
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_request_of_each_call_may_be_refused),
                                     cmocka_unit_test(the_coarsened_form_coarsens)};
  return RUN_TESTS(tests);
}
