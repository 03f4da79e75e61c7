/* A density matrix of four water molecules, on the simulated device: what crosses the bus, and what
 * is allocated. The argument is the folder of its files. */
#include "sim/sim.h"
#include "support/rig.h"

#include <math.h>
#include <stdio.h>

enum { OCCUPIED = 16 };

static const char *folder;

struct watch {
  salvo_context *context;
  salvo_matrix *h, *s, *p;
  int64_t reports;
  salvo_counters first, last;
};

static void on_progress(const salvo_progress *progress, void *user) {
  struct watch *watch = user;
  (void)progress;
  watch->last = counters_of(watch->context);
  if (watch->reports++ == 0) watch->first = watch->last;
}

static struct watch open_water(void) {
  struct watch watch = {.context =
                            new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CUDA})};
  char blocks[PATH_BYTES], path[PATH_BYTES];
  salvo_grid *grid = NULL;
  const salvo_read_options options = {.block_sizes_path = blocks};
  OK(salvo_grid_create(watch.context, 0, 0, NULL, &grid));
  snprintf(blocks, sizeof blocks, "%s/blocks.txt", folder);
  snprintf(path, sizeof path, "%s/H.upper.text.csr", folder);
  OK(salvo_matrix_read(grid, path, &options, &watch.h));
  snprintf(path, sizeof path, "%s/S.upper.binary.csr", folder);
  OK(salvo_matrix_read(grid, path, &options, &watch.s));
  OK(salvo_matrix_create_like(watch.h, "P", &watch.p));
  return watch;
}

static void solve(struct watch *watch, const salvo_matrix *inverse_root, salvo_method method) {
  const salvo_solver_options options = {
      .eps = 1e-10, .method = method, .on_progress = on_progress, .user = watch};
  salvo_scalar energy;
  watch->reports = 0;
  OK(salvo_density_matrix(watch->h, watch->s, inverse_root, OCCUPIED, watch->p, &options, NULL));
  watch->last = counters_of(watch->context);
  OK(salvo_matrix_dot(watch->p, watch->h, &energy));
  CHECK(fabs(energy.re / -7.86640838279578 - 1) < 1e-7);
}

/* On several ranks, with a GPU-aware MPI, only Lanczos's vectors pass through the host, to be
 * summed. */
static void no_matrix_elements_cross_the_bus_inside_a_solver(void **state) {
  (void)state;
  for (salvo_method method = SALVO_METHOD_TRS4; method <= SALVO_METHOD_SIGN; method++) {
    sim.gpu_aware_mpi = true;
    sim.schedule = method % 2;
    struct watch watch = open_water();
    solve(&watch, NULL, method);
    const int64_t down = watch.last.value_bytes_from_device,
                  up = watch.last.value_bytes_to_device - watch.first.value_bytes_to_device;
    CHECK(watch.reports > 15 && watch.context->statistics.streamed == 0);
    CHECK(down == 0 && up == 0);
    CHECK((sim_counters.mpi_device_bytes > 0) == (salvo_context_ranks(watch.context) > 1));
    /* What the double saw is what salvo counted, and the self-check. */
    const int64_t uncounted =
        sim_counters.bytes_to_device - counters_of(watch.context).bytes_to_device;
    solve(&watch, NULL, SALVO_METHOD_TRS4);
    assert_int_equal(sim_counters.bytes_to_device - counters_of(watch.context).bytes_to_device,
                     uncounted);
    OK(salvo_context_destroy(watch.context));
    sim_reset();
  }
}

static void later_cycles_allocate_nothing(void **state) {
  (void)state;
  struct watch watch = open_water();
  salvo_matrix *inverse_root = NULL;
  int64_t allocations[3] = {0};
  OK(salvo_matrix_create_like(watch.s, NULL, &inverse_root));
  OK(salvo_sqrt(watch.s, NULL, inverse_root, &(salvo_solver_options){.eps = 1e-10}, NULL));
  for (int cycle = 0; cycle < COUNT_OF(allocations); cycle++) {
    solve(&watch, inverse_root, SALVO_METHOD_TRS4);
    allocations[cycle] = sim_counters.allocations + sim_counters.pins +
                         host_memory(watch.context).system_allocations;
    assert_int_equal(allocations[cycle], allocations[0]);
  }
  OK(salvo_context_destroy(watch.context));
  sim_reset();
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  folder = argv[1];
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(no_matrix_elements_cross_the_bus_inside_a_solver),
      cmocka_unit_test(later_cycles_allocate_nothing)};
  return RUN_TESTS(tests);
}
