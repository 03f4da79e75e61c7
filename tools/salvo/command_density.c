#include "run.h"

#include <inttypes.h>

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

static enum outcome purify(struct run *run, void *state) {
  struct cycle *cycle = state;
  return outcome_of(salvo_density_matrix(run->a, run->b, cycle->inverse_root,
                                         run->arguments.occupied, run->c, &cycle->options,
                                         &cycle->result));
}

static enum outcome prepare(struct run *run, struct cycle *cycle, int64_t repeats) {
  const struct arguments *arguments = &run->arguments;
  STEP(read_pair(run->context, arguments, true, &run->a, &run->b));
  const struct facts h = inspect(run->a), s = run->b ? inspect(run->b) : h;
  if (h.layout.rows != h.layout.cols || s.layout.rows != s.layout.cols)
    return COMPLAIN(BAD_INPUT, "%s is not square",
                    arguments->files[h.layout.rows == h.layout.cols]);
  if (arguments->occupied > h.layout.rows)
    return COMPLAIN(BAD_INPUT, "%" PRId64 " states cannot be occupied: %s has %" PRId64,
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

enum outcome command_density(struct run *run) {
  const struct arguments *arguments = &run->arguments;
  if (arguments->occupied < 0)
    return COMPLAIN(BAD_INPUT, "density needs --occupied N; see salvo --help");
  struct cycle cycle = {.options = {.size = sizeof cycle.options,
                                    .eps = arguments->eps,
                                    .on_progress = say_progress,
                                    .method = (salvo_method)arguments->method,
                                    .any_gap = arguments->any_gap},
                        .result = {.size = sizeof cycle.result}};
  const int64_t repeats = arguments->repeats ? arguments->repeats : 1;
  STEP(prepare(run, &cycle, repeats));
  STEP(time_repeats(run, &(struct timed_work){purify, forget_result, &cycle}, repeats));

  salvo_scalar trace_ps, trace_ph;
  double frobenius = 0;
  CALL(run->b ? salvo_matrix_dot(run->c, run->b, &trace_ps)
              : salvo_matrix_trace(run->c, &trace_ps));
  CALL(salvo_matrix_dot(run->c, run->a, &trace_ph));
  CALL(salvo_matrix_norm(run->c, SALVO_NORM_FROBENIUS, &frobenius));
  say_matrix("P", run->c);
  say("iterations    %" PRId64 " (residual %.3e; error of S^(-1/2) %.3e)", cycle.result.iterations,
      cycle.result.residual, cycle.result.basis_error);
  say("error bound   %.3e (with the filter %.3g)", cycle.result.error_bound, cycle.result.eps);
  say("mu            %.6g", cycle.result.chemical_potential);
  say("Tr(PS)        %.15g", trace_ps.re);
  say("Tr(PH)        %.15g", trace_ph.re);
  say("frobenius     %.15g", frobenius);
  if (arguments->output) STEP(write_matrix(run->c, arguments->output, arguments));
  const struct result results[] = {{"trace_ps", trace_ps.re},
                                   {"trace_ph", trace_ph.re},
                                   {"frobenius", frobenius},
                                   {"iterations", (double)cycle.result.iterations},
                                   {"residual", cycle.result.residual},
                                   {"error_bound", cycle.result.error_bound},
                                   {"chemical_potential", cycle.result.chemical_potential}};
  return write_json(run, results, sizeof results / sizeof *results);
}
