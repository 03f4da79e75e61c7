/* Temperatures, forces and warm starts, on matrices whose eigenvectors are known. */
#include "support/bench.h"

#include <math.h>

enum { HALF = N / 2 };

struct system {
  double energies[N];
  struct pencil pencil;
  salvo_matrix *p, *w;
};

/* A band from -1 to 1, of which a gap takes the middle. */
static struct system make_system(struct bench *b, double gap, bool has_s) {
  struct system system = {.p = new_result(b), .w = new_result(b)};
  for (int i = 0; i < N; i++) {
    const double level = -cos(M_PI * (i + 0.5) / N);
    system.energies[i] = 3 + (1 - gap / 2) * level + copysign(gap / 2, level);
  }
  system.pencil = has_s ? make_pencil(b, system.energies)
                        : (struct pencil){with_eigenvalues(b, system.energies), NULL, b->vectors};
  return system;
}

static salvo_status solve(struct bench *b, const struct system *system, double kt,
                          salvo_given given, double value) {
  b->result.size = sizeof b->result;
  return salvo_fermi_dirac(system->pencil.h, system->pencil.s, NULL, kt, given, value, system->p,
                           system->w, &b->options, &b->result);
}

static double occupation(double energy, double mu, double kt) {
  return kt > 0 ? (1 - tanh((energy - mu) / (2 * kt))) / 2 : energy < mu;
}

/* Everything agrees with the mu that is reported. Returns the count. */
static double check_results(struct bench *b, const struct system *system, double kt) {
  const struct dense *orbitals = system->pencil.orbitals;
  const salvo_solver_result *result = &b->result;
  const double tolerance = 1e-10 + 100 * b->options.eps;
  const int mark = b->count;
  double filling[N], weights[N], count = 0, energy = 0, entropy = 0;
  for (int i = 0; i < N; i++) {
    const double f = filling[i] = occupation(system->energies[i], result->chemical_potential, kt);
    count += f;
    energy += weights[i] = f * system->energies[i];
    if (f > 0 && f < 1) entropy -= f * log(f) + (1 - f) * log1p(-f);
  }
  const double relative = tolerance / fmax(fmin(count, 1), 1e-6);
  expect(b, system->p, compose(b, orbitals, filling, 1, orbitals), relative);
  expect(b, system->w, compose(b, orbitals, weights, 1, orbitals), relative);
  while (b->count > mark) dense_free(b->models[--b->count]);
  CHECK(fabs(result->occupied - count) < tolerance);
  CHECK(fabs(result->band_energy - energy) < 4 * tolerance);
  CHECK(fabs(result->entropy - entropy) < tolerance);
  CHECK(result->error_bound <= fmax(sqrt(b->options.eps), 1e-8));
  return count;
}

/* Returns its products. */
static int64_t check_count(struct bench *b, const struct system *system, double kt,
                           double occupied) {
  const int64_t before = counters_of(b->context).multiplies;
  OK(solve(b, system, kt, SALVO_GIVEN_OCCUPIED, occupied));
  CHECK(fabs(check_results(b, system, kt) - occupied) < 1e-10 + 100 * b->options.eps);
  return counters_of(b->context).multiplies - before;
}

static void check_mu(struct bench *b, const struct system *system, double kt, double mu) {
  OK(solve(b, system, kt, SALVO_GIVEN_MU, mu));
  CHECK(b->result.chemical_potential == mu);
  check_results(b, system, kt);
}

static void metals_and_insulators_are_right_at_any_temperature(struct bench *b) {
  static const double temperatures[] = {1e-3, 1e-2, 0.1, 10};
  for (int i = 0; i < COUNT_OF(temperatures); i++) {
    const double kt = temperatures[i];
    const struct system metal = make_system(b, 0, i % 2), insulator = make_system(b, 0.4, i < 2);
    check_count(b, &metal, kt, 7.3);
    check_count(b, &insulator, kt, HALF);
    check_mu(b, &metal, kt, metal.energies[5] + kt);
    check_mu(b, &insulator, kt, 3.05);
  }
}

/* Purification's tails are not Fermi's, so the first guess at mu misses these. */
static void a_few_electrons_or_holes_are_placed_rightly(struct bench *b) {
  static const double counts[] = {0, 1e-5, HALF - 1e-4, HALF + 1e-5, N - 1e-4, N};
  const struct system system = make_system(b, 1, true);
  for (int i = 0; i < COUNT_OF(counts); i++) check_count(b, &system, 2e-3, counts[i]);
  check_mu(b, &system, 0.01, system.energies[0] - 0.05);
  check_mu(b, &system, 0.01, -1e300);
  check_mu(b, &system, 0.01, 1e300);
}

/* A coarse filter would drop all of the survey's iterate, and then the electrons too. */
static void a_nearly_empty_band_keeps_its_count_and_its_energy(struct bench *b) {
  const struct system system = make_system(b, 0, false);
  b->options.eps = b->options.eps > 0 ? 1e-3 : 0;
  for (int digits = 2; digits <= 8; digits += 3) {
    const double count = pow(0.1, digits);
    OK(solve(b, &system, 2e-4, SALVO_GIVEN_OCCUPIED, count));
    CHECK(fabs(b->result.occupied / count - 1) < 1e-10);
    CHECK(fabs(b->result.band_energy / (count * system.energies[0]) - 1) < 0.01);
  }
}

/* Flat bands, at each distance from mu at which the projector may take over. */
static void the_entropy_has_no_step_where_a_gap_becomes_wide(struct bench *b) {
  const struct system system = make_system(b, 2, false);
  b->options.eps = 1e-10;
  for (int distance = 22; distance < 34; distance++) {
    OK(solve(b, &system, 1.0 / distance, SALVO_GIVEN_OCCUPIED, HALF));
    CHECK(fabs(b->result.entropy / N - (distance + 1) * exp(-distance)) < 0.5 * b->options.eps);
  }
}

/* H and S are exact, but H - mu S is rounded, and S is nearly singular. The solutions are (1, 1)
 * with the energy `offset` + 1, and (1, -1) with `offset`. */
static void the_bound_covers_rounding_beside_a_large_zero_of_energy(struct bench *b) {
  const struct blocking two = blocking_of(2, (const int32_t[]){1}, 1);
  const double small = 0x1p-24, offset = 96, kt = 1e-3, mu = offset + 4.321e-4;
  struct dense *s = dense_empty(&two, &two), *h = dense_empty(&two, &two);
  FOR_ELEMENTS(s, i, j, r, c) {
    *presence(s, i, j) = *presence(h, i, j) = true;
    *value_at(s, r, c) = (r == c ? 1 + small : 1 - small) / 2;
    *value_at(h, r, c) = offset * *value_at(s, r, c) + 0.5;
  }
  salvo_matrix *p = dense_to_matrix(s, b->context, b->type, false);
  b->result.size = sizeof b->result;
  OK(salvo_fermi_dirac(dense_to_matrix(h, b->context, b->type, false), p, NULL, kt, SALVO_GIVEN_MU,
                       mu, p, NULL, &b->options, &b->result));
  struct dense *found = dense_from_matrix(p, b->context);
  const double filling = small * creal(*value_at(found, 0, 0) - *value_at(found, 0, 1));
  CHECK(fabs(filling - occupation(offset, mu, kt)) <= b->result.error_bound);
  dense_free(found), dense_free(h), dense_free(s);
}

static void equal_levels_share_their_electrons(struct bench *b) {
  struct system system = make_system(b, 0, false);
  for (int i = 0; i < N; i++) system.energies[i] = 3;
  system.pencil = make_pencil(b, system.energies);
  check_count(b, &system, 0.01, 5);
  /* Without a temperature, rounding must not decide on which side of mu they lie. */
  system.pencil = (struct pencil){.h = new_result(b)};
  OK(salvo_matrix_add_to_diagonal(system.pencil.h, salvo_real(3)));
  FAILS(solve(b, &system, 0, SALVO_GIVEN_MU, nextafter(3, 4)), SALVO_ERROR_NO_GAP, "no gap");
}

static void products_grow_with_the_logarithm_of_the_width(struct bench *b) {
  const struct system system = make_system(b, 0, false);
  const int64_t warm = check_count(b, &system, 1e-2, 7.5);
  CHECK(warm < 70 && check_count(b, &system, 1e-4, 7.5) < warm + 40);
}

static void without_a_temperature_it_is_the_projector(struct bench *b) {
  const struct system system = make_system(b, 0.2, true);
  check_count(b, &system, 0, HALF);
  check_count(b, &system, 1e-300, HALF);
  check_mu(b, &system, 0, 3.05);
  check_mu(b, &system, 0, 100);
  FAILS(solve(b, &system, 0, SALVO_GIVEN_MU, system.energies[3]), SALVO_ERROR_NO_GAP,
        "no gap at the energy");
  FAILS(solve(b, &system, 1e-15, SALVO_GIVEN_OCCUPIED, 3.5), SALVO_ERROR_NO_GAP,
        "rounding hides the temperature");
}

static void impossible_requests_are_refused(struct bench *b) {
  struct system system = make_system(b, 0, false);
  FAILS(solve(b, &system, -1, SALVO_GIVEN_MU, 0), SALVO_ERROR_ARGUMENT, "the temperature is -1");
  FAILS(solve(b, &system, NAN, SALVO_GIVEN_MU, 0), SALVO_ERROR_ARGUMENT, "the temperature is");
  FAILS(solve(b, &system, 1, SALVO_GIVEN_MU, INFINITY), SALVO_ERROR_ARGUMENT, "mu is inf");
  FAILS(solve(b, &system, 1, SALVO_GIVEN_OCCUPIED, N + 0.5), SALVO_ERROR_OCCUPATION, "24.5 states");
  FAILS(solve(b, &system, 1, SALVO_GIVEN_OCCUPIED, -1), SALVO_ERROR_OCCUPATION, "-1 states");
  FAILS(solve(b, &system, 1, SALVO_GIVEN_OCCUPIED, NAN), SALVO_ERROR_OCCUPATION, "nan states");
  FAILS(solve(b, &system, 0, SALVO_GIVEN_OCCUPIED, 2.5), SALVO_ERROR_OCCUPATION,
        "needs a temperature");
  b->options.warm_start = &(salvo_warm_start){.inverse_factor = system.p};
  FAILS(solve(b, &system, 1, SALVO_GIVEN_MU, 0), SALVO_ERROR_ARGUMENT, "the inverse factor");
  b->options.warm_start = NULL;
  system.w = system.p;
  FAILS(solve(b, &system, 1, SALVO_GIVEN_MU, 0), SALVO_ERROR_ARGUMENT, "both P and W");
  expect(b, system.p, new_model(b), 0);
}

/* ---- Warm starts ---- */

static salvo_warm_start new_warm_start(struct bench *b) {
  return (salvo_warm_start){.inverse_factor =
                                dense_to_matrix(new_model(b), b->context, b->type, true)};
}

/* The same energies and a shift, in a basis whose functions are scaled a little. */
static void move(struct bench *b, struct system *system, double shift) {
  double complex factors[N];
  double reals[N];
  for (int i = 0; i < N; i++) factors[i] = reals[i] = 1 + 1e-3 * random_signed();
  const void *vector = b->type == SALVO_DOUBLE ? (void *)reals : (void *)factors;
  struct pencil *pencil = &system->pencil;
  OK(salvo_matrix_scale_by_vectors(pencil->s, vector, vector));
  OK(salvo_matrix_scale_by_vectors(pencil->h, vector, vector));
  FOR_ELEMENTS(pencil->orbitals, i, j, r, c) * value_at(pencil->orbitals, r, c) /= reals[r];
  salvo_matrix *s = NULL;
  OK(salvo_matrix_create_like(pencil->h, "S", &s));
  OK(salvo_matrix_symmetrize(SALVO_HERMITIAN, pencil->s, s));
  OK(salvo_matrix_add(salvo_real(shift), s, salvo_real(1), pencil->h));
  for (int i = 0; i < N; i++) system->energies[i] += shift;
}

static void a_warm_start_saves_the_root_and_the_survey(struct bench *b) {
  salvo_warm_start warm = new_warm_start(b);
  struct system system = make_system(b, 0, true);
  b->options.warm_start = &warm;
  const int64_t cold = check_count(b, &system, 2e-3, 10.3);
  for (int step = 0; step < 3; step++) {
    move(b, &system, 2e-3);
    CHECK(check_count(b, &system, 2e-3, 10.3) < cold - 25);
  }
  CHECK(warm.calls == 4 && warm.chemical_potential == b->result.chemical_potential);
  CHECK(warm.lowest < system.energies[0] && warm.highest > system.energies[N - 1]);
}

/* The gap moves by three times its width in all. */
static void the_sign_follows_a_moving_gap(struct bench *b) {
  salvo_warm_start warm = new_warm_start(b);
  struct system system = make_system(b, 0, true);
  const double gap = system.energies[7] - system.energies[6];
  b->options.warm_start = &warm;
  b->options.method = SALVO_METHOD_SIGN;
  const int64_t cold = check_count(b, &system, 0, 7);
  for (int step = 0; step < 12; step++) {
    move(b, &system, gap / 4);
    CHECK(3 * check_count(b, &system, 0, 7) < 2 * cold);
    CHECK(fabs(warm.gap / gap - 1) < 0.01);
  }
}

static void a_stale_warm_start_changes_no_result(struct bench *b) {
  static const double numbers[] = {0, 2.9, 3.3, 4.1, -50, 1e-300, 1e30, 1e300, NAN, INFINITY};
  const struct system other = make_system(b, 1, true), system = make_system(b, 0.1, true);
  salvo_warm_start warm = new_warm_start(b);
  b->options.warm_start = &warm;
  b->options.method = SALVO_METHOD_SIGN;
  check_count(b, &other, 0, HALF);
  for (int turn = 0; turn < 12; turn++) {
    double *const fields[] = {
        &warm.chemical_potential, &warm.gap, &warm.lowest, &warm.highest, &warm.tightening,
        &warm.fresh_occupancy};
    const double kt = turn % 3 * 0.003;
    if (turn % 2)
      check_mu(b, &system, kt, 3.01);
    else
      check_count(b, &system, kt, kt > 0 && one_in(2) ? 7.7 : HALF);
    for (int i = 0; i < COUNT_OF(fields); i++)
      if (one_in(2)) *fields[i] = numbers[random_below(COUNT_OF(numbers))];
    OK(salvo_matrix_scale(warm.inverse_factor,
                          salvo_real((double[]){-1, 1.1, 3, 1e200, 0}[random_below(5)])));
  }
}

static void a_warm_start_finds_a_gap_that_has_become_wide(struct bench *b) {
  const struct system system = make_system(b, 1, false);
  const int64_t cold = check_count(b, &system, 1e-3, HALF);
  salvo_warm_start warm = {0};
  b->options.warm_start = &warm;
  check_count(b, &system, 0.1, HALF);
  for (int step = 0; step < 9; step++) check_count(b, &system, 1e-3, HALF);
  CHECK(check_count(b, &system, 1e-3, HALF) <= cold + 2);
}

static void a_factor_that_has_filled_in_is_replaced(struct bench *b) {
  const struct system system = make_system(b, 0, true);
  salvo_warm_start warm = new_warm_start(b);
  b->options.warm_start = &warm;
  check_count(b, &system, 1, 5);
  const int64_t reusing = check_count(b, &system, 1, 5);
  warm.fresh_occupancy = 0.6;
  CHECK(check_count(b, &system, 1, 5) > reusing + 10 && warm.fresh_occupancy == 1);
}

/* ---- Populations ---- */

static void populations_are_the_traces_of_diagonal_blocks(struct bench *b) {
  const struct blocking blocks = blocking_of(6, (const int32_t[]){3, 0, 1, 5}, 4);
  for (int turn = 0; turn < 8; turn++) {
    const salvo_type type = turn % 4                  ? b->type
                            : b->type == SALVO_DOUBLE ? SALVO_FLOAT
                                                      : SALVO_COMPLEX_FLOAT;
    struct dense *p =
        dense_mirror(dense_random(&blocks, &blocks, type, 70, 0), (salvo_symmetry)random_below(5));
    struct dense *s =
        dense_mirror(dense_random(&blocks, &blocks, type, 70, 0), (salvo_symmetry)random_below(5));
    const bool has_s = turn > 1;
    double found[6], wanted[6] = {0};
    FOR_ELEMENTS(p, i, j, r, c)
    wanted[i] += creal(*value_at(p, r, c) * (has_s ? *value_at(s, c, r) : r == c));
    const salvo_matrix *first = dense_to_matrix(p, b->context, type, true);
    const int64_t before = counters_of(b->context).multiplies;
    OK(salvo_matrix_populations(first, has_s ? dense_to_matrix(s, b->context, type, true) : NULL,
                                found));
    for (int i = 0; i < 6; i++)
      CHECK(fabs(found[i] - wanted[i]) < (type == b->type ? 1e-13 : 1e-5));
    CHECK(counters_of(b->context).multiplies == before);
    dense_free(p), dense_free(s);
  }
}

int main(int argc, char **argv) {
  bench_read_arguments(argc, argv);
  const struct CMUnitTest tests[] = {
      SOLVER_TEST(metals_and_insulators_are_right_at_any_temperature),
      SOLVER_TEST(a_few_electrons_or_holes_are_placed_rightly),
      SOLVER_TEST(a_nearly_empty_band_keeps_its_count_and_its_energy),
      SOLVER_TEST(the_entropy_has_no_step_where_a_gap_becomes_wide),
      SOLVER_TEST(the_bound_covers_rounding_beside_a_large_zero_of_energy),
      SOLVER_TEST(equal_levels_share_their_electrons),
      SOLVER_TEST(products_grow_with_the_logarithm_of_the_width),
      SOLVER_TEST(without_a_temperature_it_is_the_projector),
      SOLVER_TEST(impossible_requests_are_refused),
      SOLVER_TEST(a_warm_start_saves_the_root_and_the_survey),
      SOLVER_TEST(the_sign_follows_a_moving_gap),
      SOLVER_TEST(a_stale_warm_start_changes_no_result),
      SOLVER_TEST(a_warm_start_finds_a_gap_that_has_become_wide),
      SOLVER_TEST(a_factor_that_has_filled_in_is_replaced),
      SOLVER_TEST(populations_are_the_traces_of_diagonal_blocks)};
  return RUN_TESTS(tests);
}
