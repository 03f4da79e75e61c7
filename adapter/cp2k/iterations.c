/* CP2K's iterations, by salvo's solvers. Their matrices come to salvo once, and go back once. */
#include "../dbcsr/leftover.h"
#include "host.h"
#include "routines.h"

#include <math.h>
#include <stdio.h>

/* A filtered product is unsymmetric by about its threshold. This allows for several in a row. */
#define ASYMMETRY_IN_THRESHOLDS 10
#define ROUNDING 1e-13

/* CP2K restarts Arnoldi's method a few times before it gives up. */
enum { ARNOLDI_RUNS = 4 };

/* salvo takes no tolerance of 0.1 or more. */
#define LOOSEST_TOLERANCE 0.05

/* ---- What the three share ---- */

struct iteration {
  struct call call;
  int timer;
  int unit; /* for progress, if it is positive */
  salvo_solver_options options;
  salvo_solver_result result;
};

static void print_progress(const salvo_progress *progress, void *user) {
  char line[128];
  snprintf(line, sizeof line, "     salvo %-7s iter %4d %10.5f %11.3E %11.3f", progress->stage,
           (int)progress->iteration, progress->occupancy, progress->residual, progress->seconds);
  salvo_cp2k_print(((const struct iteration *)user)->unit, line, strlen(line));
}

/* A solver tries hard before it refuses a matrix, and the next SCF step brings much the same one.
 * So a failure is followed by a rest, which doubles while the failures last. */
static void begin_rest_after_failure(const struct call *call) {
  struct rest *rest = &call->group->rests[call->routine];
  if (call->outcome == OUTCOME_DONE) rest->length = 0;
  if (call->outcome == OUTCOME_FAILURE) rest->calls_left = rest->length = 2 * rest->length + 1;
}

static enum outcome take_rest(const struct call *call) {
  struct rest *rest = &call->group->rests[call->routine];
  if (rest->calls_left == 0) return OUTCOME_DONE;
  rest->calls_left--;
  return OUTCOME_RESTING;
}

static enum outcome check_support(const struct call *call, const struct operand *operands,
                                  int count, bool honours_options) {
  if (!honours_options) return OUTCOME_OPTION;
  for (int i = 0; i < count; i++) {
    const enum outcome outcome = call_check_layout(call, &operands[i].layout, SALVO_DOUBLE);
    if (outcome != OUTCOME_DONE) return outcome;
    if (operands[i].layout.symmetry > SALVO_SYMMETRIC) return OUTCOME_SYMMETRY;
  }
  return OUTCOME_DONE;
}

/* The timer has CP2K's own name for the routine, so that its table can be compared. */
static bool open_iteration(struct iteration *it, enum routine routine, const char *timer,
                           const struct operand *operands, int count, bool honours_options) {
  struct call *call = &it->call;
  if (!host_open_call(call, routine, operands[0].layout.communicator)) return false;
  CALL_AGREE(call, check_support(call, operands, count, honours_options));
  if (call_goes_on(call)) call->outcome = take_rest(call);
  if (!call_goes_on(call)) return call_close(call);
  it->timer = host_start_timer(timer);
  it->options.size = sizeof it->options;
  it->options.on_progress = it->unit > 0 ? print_progress : NULL;
  it->options.user = it;
  it->result.size = sizeof it->result;
  call_begin_phase(call, PHASE_IMPORT);
  return true;
}

static bool close_iteration(struct iteration *it, int *converged) {
  begin_rest_after_failure(&it->call);
  const bool is_done = call_close(&it->call);
  host_stop_timer(it->timer);
  if (is_done && converged) *converged = true;
  return is_done;
}

/* CP2K stores many a symmetric matrix as a general one, and gives these routines others too. */
static void require_symmetry(struct call *call, const struct operand *operand, double threshold) {
  if (operand->layout.symmetry == SALVO_SYMMETRIC) return;
  salvo_matrix *rest = call_matrix(call, "asymmetry", &operand->layout, SALVO_ANTISYMMETRIC);
  double size = 0, asymmetry = 0;
  /* This is local, and a matrix that does not fit the device stays on the host. */
  if (call_goes_on(call)) salvo_matrix_place(operand->ours, SALVO_MEMORY_DEVICE);
  CALL_STEP(call, salvo_matrix_symmetrize(SALVO_ANTISYMMETRIC, operand->ours, rest));
  CALL_STEP(call, salvo_matrix_norm(rest, SALVO_NORM_FROBENIUS, &asymmetry));
  CALL_STEP(call, salvo_matrix_norm(operand->ours, SALVO_NORM_FROBENIUS, &size));
  CALL_STEP(call, salvo_matrix_clear(rest));
  if (call_goes_on(call) && asymmetry > (ASYMMETRY_IN_THRESHOLDS * threshold + ROUNDING) * size)
    call->outcome = OUTCOME_SYMMETRY;
}

/* ---- density_matrix_trs4 ---- */

/* to = Z from Z. */
static void transform(struct iteration *it, const salvo_matrix *z, const salvo_matrix *from,
                      salvo_matrix *half, salvo_matrix *to) {
  const salvo_multiply_options options = {.size = sizeof options, .eps = it->options.eps};
  const salvo_scalar one = salvo_real(1), zero = salvo_real(0);
  CALL_STEP(&it->call,
            salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, one, z, from, zero, half, &options, NULL));
  CALL_STEP(&it->call,
            salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, one, half, z, zero, to, &options, NULL));
  CALL_STEP(&it->call, salvo_matrix_clear(half));
}

bool salvo_cp2k_trs4(struct trs4_arguments arguments) {
  enum { H, Z, P, OPERANDS };
  struct operand operands[OPERANDS] = {
      operand_of(arguments.h), operand_of(arguments.s_inverse_root), operand_of(arguments.p)};
  /* CP2K's own iteration takes a piece of metal, too. */
  struct iteration it = {.unit = arguments.unit ? *arguments.unit : 0,
                         .options = {.eps = arguments.threshold, .any_gap = true}};
  struct call *call = &it.call;
  if (!open_iteration(&it, ROUTINE_TRS4, "density_matrix_trs4", operands, OPERANDS,
                      !arguments.has_dynamic_threshold || !*arguments.has_dynamic_threshold))
    return false;
  operand_import(call, &operands[H], "H", IMPORT_TO_READ);
  operand_import(call, &operands[Z], "S^(-1/2)", IMPORT_TO_READ);
  operand_import(call, &operands[P], "P", IMPORT_NOTHING);

  call_begin_phase(call, PHASE_COMPUTE);
  require_symmetry(call, &operands[H], arguments.threshold);
  require_symmetry(call, &operands[Z], arguments.threshold);
  salvo_matrix *half = call_matrix(call, "Z H", &operands[H].layout, SALVO_GENERAL),
               *x = call_matrix(call, "Z H Z", &operands[H].layout, SALVO_SYMMETRIC);
  transform(&it, operands[Z].ours, operands[H].ours, half, x);
  CALL_STEP(call,
            salvo_density_matrix(x, NULL, NULL, arguments.occupied, x, &it.options, &it.result));
  transform(&it, operands[Z].ours, x, half, x);
  CALL_STEP(call, salvo_matrix_copy(x, operands[P].ours));
  CALL_STEP(call, salvo_matrix_clear(x));

  call_begin_phase(call, PHASE_EXPORT);
  const bool moves_p =
      call_goes_on(call) && group_any(call->group, salvo_dbcsr_may_share_data(arguments.p));
  operand_export(call, &operands[P], moves_p ? &(struct leftover){.factor = {1, 0}} : NULL);
  if (call_goes_on(call)) *arguments.chemical_potential = it.result.chemical_potential;
  return close_iteration(&it, arguments.converged);
}

/* ---- matrix_sqrt_newton_schulz ---- */

bool salvo_cp2k_sqrt(struct sqrt_arguments arguments) {
  enum { ROOT, INVERSE_ROOT, RESULTS };
  struct operand a = operand_of(arguments.matrix);
  struct iteration it = {.unit = arguments.unit ? *arguments.unit : 0,
                         .options.eps = arguments.threshold};
  struct call *call = &it.call;
  if (!open_iteration(&it, ROUTINE_SQRT, "matrix_sqrt_Newton_Schulz", &a, 1,
                      !arguments.symmetrizes || *arguments.symmetrizes))
    return false;
  operand_import(call, &a, "S", IMPORT_TO_READ);
  salvo_matrix *results[RESULTS] = {NULL, NULL};
  for (int i = 0; i < RESULTS; i++)
    results[i] = call_matrix(call, "root", &a.layout, SALVO_GENERAL);

  call_begin_phase(call, PHASE_COMPUTE);
  CALL_STEP(call,
            salvo_sqrt(a.ours, results[ROOT], results[INVERSE_ROOT], &it.options, &it.result));
  /* The solver keeps all parts of the blocks that it has joined. Its filter is relative. */
  for (int i = 0; i < RESULTS; i++)
    CALL_STEP(call, salvo_matrix_filter(results[i], it.result.eps * pow(it.result.highest,
                                                                        i == ROOT ? 0.5 : -0.5)));

  /* CP2K leaves both as general matrices, and reads neither if it gets the call after all. */
  call_begin_phase(call, PHASE_EXPORT);
  for (int i = 0; i < RESULTS && call_goes_on(call); i++) {
    struct dbcsr *theirs = i == ROOT ? arguments.root : arguments.inverse_root;
    salvo_dbcsr_make_general(theirs, arguments.matrix);
    struct operand result = operand_of(theirs);
    result.ours = results[i];
    operand_export(call, &result, NULL);
  }
  return close_iteration(&it, arguments.converged);
}

/* ---- arnoldi_extremal ---- */

bool salvo_cp2k_extremal(struct extremal_arguments arguments) {
  struct operand a = operand_of(arguments.matrix);
  const double tolerance = fmin(arguments.threshold, LOOSEST_TOLERANCE);
  struct iteration it = {
      .options = {.tolerance = tolerance,
                  .max_iterations = (int64_t)ARNOLDI_RUNS * arguments.max_iterations}};
  struct call *call = &it.call;
  if (!open_iteration(&it, ROUTINE_EXTREMAL, "arnoldi_extremal", &a, 1,
                      arguments.threshold > 0 && arguments.max_iterations > 0))
    return false;
  operand_import(call, &a, "A", IMPORT_TO_READ);
  call_begin_phase(call, PHASE_COMPUTE);
  /* The matrix may come from filtered products. An asymmetry of a tenth of the tolerance does not
   * show in the estimates. The solver's filter is relative to the size of the eigenvalues. */
  double norm = 0;
  CALL_STEP(call, salvo_matrix_norm(a.ours, SALVO_NORM_FROBENIUS, &norm));
  it.options.eps = tolerance / 10 / fmax(1, norm / sqrt(fmax((double)a.layout.rows, 1)));
  CALL_STEP(call, salvo_spectral_estimate(a.ours, &it.options, &it.result));
  if (call_goes_on(call)) {
    *arguments.highest = it.result.highest;
    *arguments.lowest = it.result.lowest;
  }
  return close_iteration(&it, arguments.converged);
}
