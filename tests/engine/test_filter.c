/* The filter's rule. */
#include "support/harness.h"

#include "engine/filter.h"

#include <math.h>

/* A device's log-norms come from its reductions, and the host's mostly from plain sums. */
static void log_norms_and_thresholds_are_close_bounds_by_either_route(void **state) {
  (void)state;
  for (int sample = 0; sample < 20000; sample++) {
    const salvo_type type = (salvo_type)(SALVO_FLOAT + random_below(4));
    const int range = type_is_double(type) ? 1000 : 100;
    const int64_t count = 1 + random_below(40);
    const double scale = exp2(range * random_signed());
    double values[2 * 40];
    for (int64_t i = 0; i < count; i++)
      element_set(type, values, i,
                  (salvo_scalar){scale * (2 + random_signed()), scale * random_signed()});
    const struct reduction_result norm = block_norm(type, values, count);
    const double excess = short_log_norm(norm) - UNITS_PER_OCTAVE * log2(norm_value(norm));
    CHECK(excess > 1e-5 && excess < 1.001);
    assert_int_equal(short_log_norm_of_block(type, values, count), short_log_norm(norm));
    const double threshold = norm_value(norm) * (1 + (double)(random_below(5) - 2) * 0x1p-52);
    CHECK(block_is_below(type, values, count, threshold) == norm_is_below(norm, threshold));
    const salvo_scalar alpha = {exp2(50 * random_signed()), random_signed()};
    const double room =
        UNITS_PER_OCTAVE * (log2(scale) - log2((double)count * hypot(alpha.re, alpha.im))) -
        row_threshold(filter_budget(scale, alpha), count);
    CHECK(room > 1e-5 && room < 1.001);
  }
}

/* The rule in plain numbers: a product may be skipped only if |alpha| |a| |b| < eps / n. Rounding
 * to units may keep one that is up to three units below that. */
static void a_product_is_skipped_only_below_its_share_of_eps(void **state) {
  (void)state;
  for (int sample = 0; sample < 20000; sample++) {
    const double a = exp2(100 * random_signed()), b = exp2(100 * random_signed());
    const double alpha = exp2(10 * random_signed()), excess = random_signed();
    const int64_t blocks = 1 + random_below(1000);
    const double eps = alpha * a * b * (double)blocks / exp2(excess);
    const int32_t cutoff =
        filter_cutoff(row_threshold(filter_budget(eps, salvo_real(alpha)), blocks),
                      short_log_norm_of_block(SALVO_DOUBLE, &a, 1));
    const bool passes = above_cutoff(short_log_norm_of_block(SALVO_DOUBLE, &b, 1), cutoff);
    CHECK(passes ? excess > -3.001 / UNITS_PER_OCTAVE : excess < 0);
  }
}

static void nans_always_pass_and_zeros_only_without_a_filter(void **state) {
  (void)state;
  const int32_t zero = full_log_norm(short_log_norm_of_block(SALVO_DOUBLE, &(double){0}, 1));
  const int32_t nan = full_log_norm(short_log_norm_of_block(SALVO_DOUBLE, &(double){NAN}, 1));
  const int32_t huge = full_log_norm(short_log_norm_of_block(SALVO_DOUBLE, &(double){1e308}, 1));
  CHECK(above_cutoff(nan,
                     filter_cutoff(row_threshold(filter_budget(1e308, salvo_real(0)), 1), zero)));
  CHECK(above_cutoff(zero, filter_cutoff(row_threshold(filter_budget(0, salvo_real(1)), 1), zero)));
  CHECK(!above_cutoff(
      zero, filter_cutoff(row_threshold(filter_budget(1e-308, salvo_real(1e308)), 1), huge)));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(log_norms_and_thresholds_are_close_bounds_by_either_route),
      cmocka_unit_test(a_product_is_skipped_only_below_its_share_of_eps),
      cmocka_unit_test(nans_always_pass_and_zeros_only_without_a_filter),
  };
  return RUN_TESTS(tests);
}
