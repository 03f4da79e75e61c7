/* Times whole products and a whole density matrix of liquid water, and checks their results.
 * docs/performance.md explains the table. */
#include "program.h"
#include "water_matrices.h"

#include <math.h>
#include <time.h>

static const char usage[] =
    "usage: salvo-water [--repeat N] [--molecules N] [--data FILE] [--write FOLDER] CELLS "
    "[CASE...]\n"
    "Times CELLS x CELLS x CELLS cells of 32 water molecules at eps = 1e-6, on SALVO_BACKEND.\n"
    "  xx-6        X X, SZV, in blocks of 6\n"
    "  sh-4-1-1    S H, SZV, in blocks of 4, 1 and 1\n"
    "  sh-23       S H, DZVP, in blocks of 23\n"
    "  density-6   the density matrix by TRS4, SZV, in blocks of 6\n"
    "These run only when they are named:\n"
    "  density-23  the same in DZVP, in blocks of 23\n"
    "  xx-23       X X, DZVP, in blocks of 23\n"
    "  xx-4-1-1    X X, SZV, in blocks of 4, 1 and 1\n"
    "  xx-6-half   xx-6 with a symmetric result\n"
    "--repeat     the calls after the first: 5 for a product and 1 for a density matrix by "
    "default\n"
    "--molecules  keeps only the first N molecules of each cell\n"
    "--data       the unpacked water.cell; by default the one in the build\n"
    "--write      times nothing, and writes each case's operands as CASE.a.dbcsr and "
    "CASE.b.dbcsr\n";

enum { MOST_CELLS = 12, MOST_REPEATS = 1000, PRODUCT_REPEATS = 5, DENSITY_REPEATS = 1 };
static const double eps = 1e-6;

enum kind { PROJECTOR_SQUARED, S_TIMES_H, DENSITY };

static const struct test_case {
  const char *name;
  enum kind kind;
  int edge;
  bool by_atom, is_default, has_symmetric_result;
} cases[] = {{"xx-6", PROJECTOR_SQUARED, SZV_EDGE, false, true, false},
             {"sh-4-1-1", S_TIMES_H, SZV_EDGE, true, true, false},
             {"sh-23", S_TIMES_H, DZVP_EDGE, false, true, false},
             {"density-6", DENSITY, SZV_EDGE, false, true, false},
             {"density-23", DENSITY, DZVP_EDGE, false, false, false},
             {"xx-23", PROJECTOR_SQUARED, DZVP_EDGE, false, false, false},
             {"xx-4-1-1", PROJECTOR_SQUARED, SZV_EDGE, true, false, false},
             {"xx-6-half", PROJECTOR_SQUARED, SZV_EDGE, false, false, true}};
enum { CASES = sizeof cases / sizeof *cases };

struct bench {
  int cells, molecules, repeats; /* -1 repeats stand for the default */
  const char *data, *folder;
  bool is_chosen[CASES];
  salvo_context *context;
  salvo_grid *grid, *cpu_grid;
  const char *backend;
};

/* ---- Measuring ---- */

/* Totals so far, or the difference between two such readings. */
struct cost {
  double seconds, thread_seconds, kernel_seconds, flop;
  int64_t bytes, waits;
};

struct call {
  struct cost cost;
  int64_t steps, step_bytes, step_waits; /* TRS4's steps, and the most that any one of them took */
};

static salvo_counters counters_of(const salvo_context *context) {
  salvo_counters counters = {.size = sizeof counters};
  require(salvo_context_get_counters(context, &counters));
  return counters;
}

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static struct cost cost_since(const salvo_context *context, struct cost start) {
  const salvo_counters counters = counters_of(context);
  return (struct cost){.seconds = seconds_on(CLOCK_MONOTONIC) - start.seconds,
                       .thread_seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start.thread_seconds,
                       .kernel_seconds = counters.kernel_seconds - start.kernel_seconds,
                       .flop = counters.flop - start.flop,
                       .bytes = counters.bytes_to_device + counters.bytes_from_device - start.bytes,
                       .waits = counters.device_waits - start.waits};
}

static struct cost cost_so_far(const salvo_context *context) {
  return cost_since(context, (struct cost){0});
}

struct step_watch {
  const salvo_context *context;
  struct call *call;
  struct cost at_last_report;
};

/* A step lies between two of TRS4's reports. Its first report follows the preparations instead. */
static void on_progress(const salvo_progress *progress, void *user) {
  struct step_watch *watch = user;
  if (strcmp(progress->stage, "trs4") != 0) return;
  if (progress->iteration > 1) {
    const struct cost step = cost_since(watch->context, watch->at_last_report);
    watch->call->steps++;
    if (step.bytes > watch->call->step_bytes) watch->call->step_bytes = step.bytes;
    if (step.waits > watch->call->step_waits) watch->call->step_waits = step.waits;
  }
  watch->at_last_report = cost_so_far(watch->context);
}

/* ---- A case ---- */

/* C = A B, or the density matrix C of A = S and B = H. */
struct problem {
  const struct test_case *test;
  struct box box;
  int64_t dimension;
  struct periodic s, h, x;
  const struct periodic *left, *right;
  salvo_matrix *a, *b, *c;
};

static salvo_matrix *new_operand(const struct bench *bench, const struct test_case *test,
                                 const struct periodic *periodic) {
  static const int32_t atoms[] = {4, 1, 1};
  salvo_matrix *matrix = periodic_expand(bench->grid, periodic,
                                         test->kind == DENSITY ? SALVO_SYMMETRIC : SALVO_GENERAL);
  if (test->by_atom) {
    salvo_matrix *by_molecule = matrix;
    matrix = square_matrix(bench->grid, 3 * box_molecules(periodic->box), atoms, 3, SALVO_DOUBLE,
                           SALVO_GENERAL);
    require(salvo_matrix_reblock(by_molecule, matrix));
    salvo_matrix_destroy(by_molecule);
  }
  require(salvo_matrix_place(matrix, SALVO_MEMORY_DEVICE));
  return matrix;
}

static void open_problem(const struct bench *bench, const struct test_case *test,
                         struct problem *p) {
  *p = (struct problem){.test = test, .box = {bench->cells, bench->molecules, test->edge}};
  p->dimension = box_molecules(p->box) * test->edge;
  water_read(bench->data, p->box, &p->s, &p->h);
  p->left = &p->s;
  p->right = &p->h;
  if (test->kind == PROJECTOR_SQUARED) {
    p->x = water_projector(bench->cpu_grid, &p->s, &p->h, eps);
    p->left = p->right = &p->x;
  }
  p->a = new_operand(bench, test, p->left);
  p->b = p->right == p->left ? p->a : new_operand(bench, test, p->right);
  if (test->has_symmetric_result)
    p->c = square_matrix(bench->grid, box_molecules(p->box), &(int32_t){test->edge}, 1,
                         SALVO_DOUBLE, SALVO_SYMMETRIC);
  else
    require(salvo_matrix_create_like(p->a, NULL, &p->c));
}

static void close_problem(const struct bench *bench, struct problem *p) {
  if (p->b != p->a) salvo_matrix_destroy(p->b);
  salvo_matrix_destroy(p->a);
  salvo_matrix_destroy(p->c);
  periodic_free(&p->s);
  periodic_free(&p->h);
  if (p->x.blocks) periodic_free(&p->x);
  /* The next case's first call is to pay for its own memory. */
  require(salvo_context_trim(bench->context));
}

static int64_t occupied_states(const struct problem *p) {
  return OCCUPIED_PER_MOLECULE * box_molecules(p->box);
}

static struct call time_call(const struct bench *bench, const struct problem *p) {
  struct call call = {0};
  struct step_watch watch = {.context = bench->context, .call = &call};
  const salvo_multiply_options multiply = {.size = sizeof multiply, .eps = eps};
  const salvo_solver_options solver = {.size = sizeof solver,
                                       .eps = eps,
                                       .method = SALVO_METHOD_TRS4,
                                       .on_progress = on_progress,
                                       .user = &watch};
  const struct cost start = cost_so_far(bench->context);
  if (p->test->kind == DENSITY)
    require(salvo_density_matrix(p->b, p->a, NULL, occupied_states(p), p->c, &solver, NULL));
  else
    require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), p->a, p->b, salvo_real(0),
                           p->c, &multiply, NULL));
  call.cost = cost_since(bench->context, start);
  return call;
}

/* ---- Checking. Each check gives the error divided by what is allowed. ---- */

static double *random_signs(int64_t count) {
  static uint64_t state = 1;
  double *vector = allocate(count, sizeof *vector);
  for (int64_t i = 0; i < count; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    vector[i] = state >> 63 ? 1 : -1;
  }
  return vector;
}

static double *result_times(const struct problem *p, const double *x) {
  double *y = allocate(p->dimension, sizeof *y);
  require(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), p->c, x, salvo_real(0), y));
  return y;
}

/* Applies the factors from right to left: A and B as the data give them, and salvo's C. */
static double *apply(const struct problem *p, const char *factors, const double *x) {
  double *y = NULL;
  for (size_t i = strlen(factors); i-- > 0;) {
    double *next = factors[i] == 'C' ? result_times(p, x)
                                     : periodic_times(factors[i] == 'A' ? p->left : p->right, x);
    free(y);
    x = y = next;
  }
  return y;
}

/* Unlike fmax(), it keeps a NaN. */
static double worse(double a, double b) {
  return isnan(a) || a > b ? a : b;
}

/* The largest norm that (one - other) v has on any molecule, for a vector v of random signs. */
static double probe(const struct problem *p, const char *one, const char *other) {
  double *v = random_signs(p->dimension), *x = apply(p, one, v), *y = apply(p, other, v);
  double largest = 0;
  for (int64_t first = 0; first < p->dimension; first += p->box.edge) {
    double squares = 0;
    for (int64_t i = first; i < first + p->box.edge; i++) squares += (x[i] - y[i]) * (x[i] - y[i]);
    largest = worse(largest, sqrt(squares));
  }
  free(v);
  free(x);
  free(y);
  return largest;
}

/* Each block is within 2 eps, which bounds the Frobenius norm of the error in a molecule's rows.
 * That norm is also the root mean square of what random signs make of the error. */
static double check_product(const struct problem *p) {
  const double blocks = (double)box_molecules(p->box) * (p->test->by_atom ? 3 * 3 : 1), margin = 3;
  return probe(p, "C", "AB") / (margin * 2 * eps * sqrt(blocks));
}

static double dot(const salvo_matrix *a, const salvo_matrix *b) {
  salvo_scalar sum;
  require(salvo_matrix_dot(a, b, &sum));
  return sum.re;
}

/* S P S P S = S P S, H P S = S P H, and Tr(P S) counts the states. The solver promises an error of
 * 1000 eps in the orthonormal basis, and the factors around P keep it at about that size. */
static double check_density(const struct problem *p) {
  const double allowed = 1000 * eps * sqrt(p->box.edge);
  const double excess = dot(p->c, p->a) - (double)occupied_states(p);
  const double error = worse(probe(p, "ACACA", "ACA"), probe(p, "BCA", "ACB"));
  return worse(error / allowed, fabs(excess) / 0.5);
}

/* Checks the result that C holds, and prints its row. */
static bool finish_row(const struct bench *bench, const struct problem *p, const char *which,
                       struct call call) {
  const bool is_density = p->test->kind == DENSITY, on_cpu = strcmp(bench->backend, "cpu") == 0;
  const double error = is_density ? check_density(p) : check_product(p);
  const double value = is_density ? dot(p->c, p->b) : sqrt(dot(p->c, p->c));
  const struct cost cost = call.cost;
  printf("| %s | %d | %s | %.4g | %.4g | %.4g | %.4g | %lld | %lld | ", p->test->name, bench->cells,
         which, 1e-9 * cost.flop, cost.seconds, 1e-12 * cost.flop / cost.seconds,
         cost.thread_seconds, (long long)cost.bytes, (long long)cost.waits);
  if (on_cpu)
    printf("- | ");
  else
    printf("%.1f | ", 100 * cost.kernel_seconds / cost.seconds);
  if (is_density)
    printf("%lld | %lld | %lld | ", (long long)call.steps, (long long)call.step_bytes,
           (long long)call.step_waits);
  else
    printf("- | - | - | ");
  printf("%.10g | %.2g%s |\n", value, error, error <= 1 ? "" : " WRONG");
  fflush(stdout);
  return error <= 1;
}

static int by_seconds(const void *a, const void *b) {
  const double x = ((const struct call *)a)->cost.seconds,
               y = ((const struct call *)b)->cost.seconds;
  return (x > y) - (x < y);
}

static bool run_case(const struct bench *bench, const struct test_case *test) {
  struct problem problem;
  open_problem(bench, test, &problem);
  bool is_right = finish_row(bench, &problem, "first", time_call(bench, &problem));
  const int usual = test->kind == DENSITY ? DENSITY_REPEATS : PRODUCT_REPEATS;
  const int repeats = bench->repeats < 0 ? usual : bench->repeats;
  struct call *calls = allocate(repeats, sizeof *calls);
  for (int i = 0; i < repeats; i++) calls[i] = time_call(bench, &problem);
  qsort(calls, (size_t)repeats, sizeof *calls, by_seconds);
  if (repeats > 0) is_right &= finish_row(bench, &problem, "repeated", calls[repeats / 2]);
  free(calls);
  close_problem(bench, &problem);
  return is_right;
}

static void write_case(const struct bench *bench, const struct test_case *test) {
  const salvo_write_options options = {.size = sizeof options, .format = SALVO_FORMAT_DBCSR};
  struct problem problem;
  open_problem(bench, test, &problem);
  for (int letter = 'a'; letter <= 'b'; letter++) {
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/%s.%c.dbcsr", bench->folder, test->name, letter);
    require(salvo_matrix_write(letter == 'a' ? problem.a : problem.b, path, &options));
  }
  close_problem(bench, &problem);
}

static bool run_cases(const struct bench *bench) {
  printf("Back end: %s. Molecules: %d. Filter: %g.\n\n", bench->backend,
         bench->cells * bench->cells * bench->cells * bench->molecules, eps);
  puts("| case | cells | call | GFLOP | seconds | TFLOP/s | thread s | bus bytes | waits "
       "| kernels % | steps | step bytes | step waits | value | error |");
  puts("|---|---|---|---|---|---|---|---|---|---|---|---|---|---|---|");
  bool is_right = true;
  for (int i = 0; i < CASES; i++)
    if (bench->is_chosen[i]) is_right &= run_case(bench, &cases[i]);
  return is_right;
}

/* ---- The program ---- */

static _Noreturn void refuse(void) {
  fputs(usage, stderr);
  exit(2);
}

static int parse_number(const char *text, int least, int most) {
  char *end = NULL;
  const long number = strtol(text, &end, 10);
  if (end == text || *end || number < least || number > most) refuse();
  return (int)number;
}

static struct bench parse_arguments(int argc, char **argv) {
  struct bench bench = {.molecules = CELL_MOLECULES, .repeats = -1, .data = WATER_DATA};
  bool has_case = false;
  for (int i = 1; i < argc; i++) {
    const bool has_value = i + 1 < argc;
    int named = 0;
    while (named < CASES && strcmp(argv[i], cases[named].name) != 0) named++;
    if (named < CASES)
      has_case = bench.is_chosen[named] = true;
    else if (has_value && strcmp(argv[i], "--repeat") == 0)
      bench.repeats = parse_number(argv[++i], 0, MOST_REPEATS);
    else if (has_value && strcmp(argv[i], "--molecules") == 0)
      bench.molecules = parse_number(argv[++i], 1, CELL_MOLECULES);
    else if (has_value && strcmp(argv[i], "--data") == 0)
      bench.data = argv[++i];
    else if (has_value && strcmp(argv[i], "--write") == 0)
      bench.folder = argv[++i];
    else if (bench.cells == 0)
      bench.cells = parse_number(argv[i], 1, MOST_CELLS);
    else
      refuse();
  }
  if (bench.cells == 0) refuse();
  for (int i = 0; i < CASES && !has_case; i++) bench.is_chosen[i] = cases[i].is_default;
  return bench;
}

/* X is made on the CPU and in a context of its own, so that it leaves no trace in the figures. */
static salvo_context *new_cpu_context(void) {
  unsetenv("SALVO_BACKEND");
  unsetenv("SALVO_REPORT");
  const salvo_context_options options = {.size = sizeof options, .backend = SALVO_BACKEND_CPU};
  salvo_context *context = NULL;
  require(salvo_context_create(&options, &context));
  return context;
}

int main(int argc, char **argv) {
  struct bench bench = parse_arguments(argc, argv);
  require(salvo_context_create(NULL, &bench.context));
  salvo_context *cpu_context = new_cpu_context();
  require(salvo_grid_create(bench.context, 0, 0, NULL, &bench.grid));
  require(salvo_grid_create(cpu_context, 0, 0, NULL, &bench.cpu_grid));
  bench.backend = counters_of(bench.context).backend;

  for (int i = 0; bench.folder && i < CASES; i++)
    if (bench.is_chosen[i]) write_case(&bench, &cases[i]);
  const bool is_right = bench.folder || run_cases(&bench);

  const bool has_stayed = strcmp(counters_of(bench.context).backend, bench.backend) == 0;
  if (!has_stayed) fprintf(stderr, "salvo-water: the run left the %s back end\n", bench.backend);
  if (!is_right) fputs("salvo-water: a result is wrong\n", stderr);
  require(salvo_context_destroy(cpu_context));
  require(salvo_context_destroy(bench.context));
  return is_right && has_stayed ? 0 : 1;
}
