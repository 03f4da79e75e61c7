#include "run.h"

#include <inttypes.h>
#include <math.h>

/* Purification takes at least about so many. */
enum { PRODUCTS_PER_CYCLE = 20 };

struct cycle {
  salvo_matrix *inverse_root;
  salvo_solver_options options;
  salvo_solver_result result;
};

static void say_progress(const salvo_progress *progress, void *user) {
  (void)user;
  say("%-5s %3" PRId64 "     residual %9.3e   occupancy %6.2f %%   %8.3f s", progress->stage,
      progress->iteration, progress->residual, 100 * progress->occupancy, progress->seconds);
}

/* Each cycle starts as the first does, without the P of the one before. */
static enum outcome forget_result(struct run *run, void *state) {
  (void)state;
  return agree(salvo_matrix_clear(run->c));
}

static enum outcome solve(struct run *run, void *state) {
  struct cycle *cycle = state;
  const struct arguments *arguments = &run->arguments;
  const bool has_mu = arguments->given & TAKES_MU;
  return outcome_of(salvo_fermi_dirac(run->a, run->b, cycle->inverse_root, arguments->temperature,
                                      has_mu ? SALVO_GIVEN_MU : SALVO_GIVEN_OCCUPIED,
                                      has_mu ? arguments->mu : arguments->occupied, run->c, NULL,
                                      &cycle->options, &cycle->result));
}

static enum outcome prepare(struct run *run, struct cycle *cycle, int64_t repeats) {
  const struct arguments *arguments = &run->arguments;
  STEP(read_pair(run->context, arguments, true, &run->a, &run->b));
  const struct facts h = inspect(run->a), s = run->b ? inspect(run->b) : h;
  if (h.layout.rows != h.layout.cols || s.layout.rows != s.layout.cols)
    return COMPLAIN(BAD_INPUT, "%s is not square",
                    arguments->files[h.layout.rows == h.layout.cols]);
  if (arguments->occupied > (double)h.layout.rows)
    return COMPLAIN(BAD_INPUT, "%.15g states cannot be occupied: %s has %" PRId64,
                    arguments->occupied, arguments->files[0], h.layout.rows);
  STEP(localise(run->b ? &run->b : &run->a, run->b ? &run->a : &run->b, arguments->eps,
                (double)repeats * PRODUCTS_PER_CYCLE));
  salvo_distribution *distribution = inspect(run->a).info.distribution;
  say_matrix("H", run->a);
  CALL(salvo_matrix_create(distribution, "P", h.info.type, SALVO_HERMITIAN, &run->c));
  if (!run->b) return SUCCEEDED; /* the basis is orthonormal */
  say_matrix("S", run->b);
  CALL(salvo_matrix_create(distribution, "S^(-1/2)", h.info.type, SALVO_HERMITIAN,
                           &cycle->inverse_root));
  return outcome_of(salvo_sqrt(run->b, NULL, cycle->inverse_root, &cycle->options, NULL));
}

static enum outcome check_filling(const struct arguments *arguments) {
  const bool has_count = arguments->given & TAKES_OCCUPIED, has_mu = arguments->given & TAKES_MU;
  if (has_count && has_mu)
    return COMPLAIN(BAD_INPUT,
                    "density takes --occupied or --mu, but not both: each fixes the other");
  if (!has_count && !has_mu)
    return COMPLAIN(BAD_INPUT, "density needs --occupied N, or --mu MU; see salvo --help");
  if (arguments->temperature == 0 && arguments->occupied != round(arguments->occupied))
    return COMPLAIN(BAD_INPUT,
                    "--occupied is %.15g; expected a whole number of occupied states, "
                    "or a --temperature above 0",
                    arguments->occupied);
  return SUCCEEDED;
}

enum outcome command_density(struct run *run) {
  const struct arguments *arguments = &run->arguments;
  STEP(check_filling(arguments));
  struct cycle cycle = {.options = {.size = sizeof cycle.options,
                                    .eps = arguments->eps,
                                    .on_progress = say_progress,
                                    .method = (salvo_method)arguments->method,
                                    .any_gap = (arguments->given & TAKES_ANY_GAP) != 0,
                                    .max_occupancy = arguments->max_occupancy},
                        .result = {.size = sizeof cycle.result}};
  const int64_t repeats = arguments->repeats ? arguments->repeats : 1;
  STEP(prepare(run, &cycle, repeats));
  STEP(time_repeats(run, &(struct timed_work){solve, forget_result, &cycle}, repeats));

  const double energy = cycle.result.band_energy, entropy = cycle.result.entropy;
  const double free_energy = energy - arguments->temperature * entropy;
  double frobenius = 0;
  CALL(salvo_matrix_norm(run->c, SALVO_NORM_FROBENIUS, &frobenius));
  say_matrix("P", run->c);
  say("iterations    %" PRId64 " (residual %.3e; error of S^(-1/2) %.3e)", cycle.result.iterations,
      cycle.result.residual, cycle.result.basis_error);
  say("error bound   %.3e (with the filter %.3g)", cycle.result.error_bound, cycle.result.eps);
  say("mu            %.*g", arguments->temperature > 0 ? 12 : 6, cycle.result.chemical_potential);
  say("Tr(PS)        %.15g", cycle.result.occupied);
  say("Tr(PH)        %.15g", energy);
  if (arguments->temperature > 0) {
    say("entropy       %.15g", entropy);
    say("free energy   %.15g", free_energy);
  }
  say("frobenius     %.15g", frobenius);
  if (arguments->output) STEP(write_matrix(run->c, arguments->output, arguments));
  const struct result results[] = {{"trace_ps", cycle.result.occupied},
                                   {"trace_ph", energy},
                                   {"entropy", entropy},
                                   {"free_energy", free_energy},
                                   {"frobenius", frobenius},
                                   {"iterations", (double)cycle.result.iterations},
                                   {"residual", cycle.result.residual},
                                   {"error_bound", cycle.result.error_bound},
                                   {"chemical_potential", cycle.result.chemical_potential}};
  return write_json(run, results, sizeof results / sizeof *results);
}
