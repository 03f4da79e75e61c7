/* Every kernel shape, at every vector width, on whole numbers, so that results are exact. The wide
 * sets are also compiled without their instruction sets, which lets any processor run them. */
#include "support/harness.h"

#include "base/element.h"
#include "cpu/providers.h"

#include <math.h>
#include <stdlib.h>

extern const struct tile_set tiles_32_bytes_anywhere, tiles_64_bytes_anywhere;

enum { PRODUCTS = 3, GUARD = 16, GUARD_VALUE = 77 };

/* One block of C with its products; C has guard elements on both sides. */
struct sample {
  salvo_type type;
  int32_t m, n;
  struct product products[PRODUCTS + STACK_LOOKAHEAD];
  void *a, *b, *c;
  salvo_scalar *expected;
};

static void *random_values(salvo_type type, int64_t count) {
  void *values = allocate(count, (size_t)type_bytes(type));
  for (int64_t i = 0; i < count; i++)
    element_set(type, values, i,
                (salvo_scalar){(double)random_below(7) - 3, (double)random_below(7) - 3});
  return values;
}

enum row_major { NEITHER, A_BY_ROWS, B_BY_ROWS };

static void add_expected(const struct sample *sample, struct product product,
                         enum row_major layout) {
  for (int64_t i = 0; i < (int64_t)sample->m * sample->n; i++)
    for (int64_t p = 0, row = i % sample->m, col = i / sample->m; p < product.k; p++) {
      const int64_t in_a = layout == A_BY_ROWS ? row * product.k + p : row + p * sample->m;
      const int64_t in_b = layout == B_BY_ROWS ? p * sample->n + col : p + col * product.k;
      const salvo_scalar x = element_get(sample->type, sample->a, product.offset[SIDE_A] + in_a);
      const salvo_scalar y = element_get(sample->type, sample->b, product.offset[SIDE_B] + in_b);
      sample->expected[i].re += x.re * y.re - x.im * y.im;
      sample->expected[i].im += x.re * y.im + x.im * y.re;
    }
}

static struct sample make_sample(salvo_type type, int32_t m, int32_t n, const uint32_t *depths,
                                 enum row_major layout, bool overwrite) {
  struct sample sample = {.type = type, .m = m, .n = n};
  uint32_t depth = 0;
  for (int i = 0; i < PRODUCTS; depth += depths[i++])
    sample.products[i] = (struct product){{depth * (uint32_t)m, depth * (uint32_t)n}, depths[i]};
  const int64_t count = (int64_t)m * n;
  sample.a = random_values(type, (int64_t)depth * m);
  sample.b = random_values(type, (int64_t)depth * n);
  sample.c = random_values(type, GUARD + count + GUARD);
  sample.expected = allocate(count, sizeof *sample.expected);
  for (int64_t i = 0; i < GUARD; i++) {
    element_set(type, sample.c, i, salvo_real(GUARD_VALUE));
    element_set(type, sample.c, GUARD + count + i, salvo_real(GUARD_VALUE));
  }
  for (int64_t i = 0; i < count; i++) {
    if (overwrite)
      element_set(type, sample.c, GUARD + i, salvo_real(NAN));
    else
      sample.expected[i] = element_get(type, sample.c, GUARD + i);
  }
  for (int i = 0; i < PRODUCTS; i++) add_expected(&sample, sample.products[i], layout);
  return sample;
}

static void check_and_free(struct sample *sample) {
  const int64_t count = (int64_t)sample->m * sample->n;
  for (int64_t i = -GUARD; i < count + GUARD; i++) {
    const salvo_scalar found = element_get(sample->type, sample->c, GUARD + i);
    const salvo_scalar wanted = i < 0 || i >= count ? salvo_real(GUARD_VALUE) : sample->expected[i];
    if (found.re != wanted.re || found.im != wanted.im)
      FAIL_TEST("%s, %d x %d x %u: element %d is %g, not %g", type_name(sample->type), sample->m,
                sample->n, sample->products[0].k, (int)i, found.re, wanted.re);
  }
  free(sample->a), free(sample->b), free(sample->c), free(sample->expected);
}

static void check_stack(const struct cpu *cpu, salvo_type type, int32_t m, int32_t n, uint32_t k) {
  const uint32_t depths[PRODUCTS] = {k, (uint32_t)random_below(3), k};
  const struct stack_block block = {.offset = GUARD,
                                    .m = m,
                                    .n = n,
                                    .count = PRODUCTS,
                                    .depth = 2 * k + depths[1],
                                    .overwrite = one_in(2)};
  const bool may_use_dots = !type_is_complex(type) && cpu_may_use_own_kernels(cpu);
  const enum row_major layout = one_in(3)                   ? B_BY_ROWS
                                : may_use_dots && one_in(4) ? A_BY_ROWS
                                                            : NEITHER;
  struct sample sample = make_sample(type, m, n, depths, layout, block.overwrite);
  const struct cpu_operands operands = {
      type, {sample.a, sample.b}, sample.c, layout != B_BY_ROWS, layout == A_BY_ROWS};
  int64_t flop[KERNEL_CHOICES] = {0};
  cpu_run_stack(cpu, &operands, &(struct stack){&block, 1, sample.products}, flop);
  const bool falls_back = cpu->choice == SALVO_KERNELS_LIBXSMM && type_is_complex(type);
  if (cpu->choice != SALVO_KERNELS_AUTO)
    assert_int_equal(flop[falls_back ? cpu->own : cpu->choice], 2 * (int64_t)m * n * block.depth);
  check_and_free(&sample);
}

static void check_sweep(const struct cpu *cpu, salvo_type type, int32_t m, int32_t n, int32_t k) {
  struct sample sample = make_sample(type, m, n, (uint32_t[PRODUCTS]){(uint32_t)k}, NEITHER, false);
  /* The second block is below the cutoff. */
  const struct panel_block blocks[2 + SWEEP_LOOKAHEAD] = {{1, 6, 0}, {1, 5, 0}};
  char *const targets[2] = {NULL, (char *)sample.c + GUARD * type_bytes(type)};
  const struct sweep sweep = {.type = type,
                              .m = m,
                              .n = n,
                              .k = k,
                              .a = sample.a,
                              .b = sample.b,
                              .first = blocks,
                              .end = blocks + 2,
                              .cutoff = 5,
                              .later = blocks,
                              .targets = targets};
  assert_int_equal(cpu_run_sweep(cpu, &sweep), 1);
  check_and_free(&sample);
}

/* The lanes that the last vector shares with the one before it must not count, even as 0 times an
 * infinity. */
static void check_dots(const struct cpu *cpu, salvo_type type, int32_t m, int32_t n, uint32_t k) {
  struct sample sample = make_sample(type, m, n, (uint32_t[PRODUCTS]){k}, A_BY_ROWS, true);
  const struct stack_block block = {GUARD, m, n, .count = 1, .depth = k, .overwrite = true};
  const struct cpu_operands operands = {type, {sample.a, sample.b}, sample.c, true, true};
  const int64_t place = random_below(k);
  element_set(type, sample.a, place, salvo_real(INFINITY));
  for (int64_t col = 0; col < n; col++) {
    element_set(type, sample.b, place + col * k, salvo_real(1));
    for (int64_t row = 0; row < m; row++) sample.expected[row + col * m] = salvo_real(0);
  }
  add_expected(&sample, sample.products[0], A_BY_ROWS);
  for (int64_t i = 0; i < (int64_t)m * n; i++) sample.expected[i].im = 0;
  cpu_run_stack(cpu, &operands, &(struct stack){&block, 1, sample.products},
                (int64_t[KERNEL_CHOICES]){0});
  check_and_free(&sample);
}

static void check_all_shapes(const struct cpu *cpu) {
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type++) {
    for (int32_t m = 1; m <= 66; m++) {
      for (int32_t n = 1; n <= 17; n++) check_stack(cpu, type, m, n, 1 + (uint32_t)random_below(6));
      for (int32_t k = 0; k <= 28; k++) check_sweep(cpu, type, m, 1 + (int32_t)random_below(3), k);
      for (int32_t k = 1; m <= 32 && k <= UNROLLED_SWEEP_DEPTH; k++)
        for (int32_t n = 0; n <= UNROLLED_SWEEP_DEPTH; n++) check_sweep(cpu, type, m, n, k);
      check_stack(cpu, type, 1, m, 3);
      check_stack(cpu, type, 1, 1, (uint32_t)m);
    }
    for (int shape = 0; !type_is_complex(type) && shape < MOST_DOT_EDGE * MOST_DOT_EDGE; shape++)
      for (uint32_t k = 1; k <= 35; k++)
        check_dots(cpu, type, 1 + shape % MOST_DOT_EDGE, 1 + shape / MOST_DOT_EDGE, k);
    for (int i = 0; i < 4; i++) check_stack(cpu, type, 131, 70, 40 + 50 * (uint32_t)i);
    /* Either side of where two products stop sharing a chunk, and where one is cut into strips. */
    const int64_t limits[] = {cpu->chunk_bytes / 2, cpu->large_product_bytes};
    for (int i = 0; i < COUNT_OF(limits); i++)
      for (int beyond = -1; beyond <= 1; beyond += 2)
        check_stack(cpu, type, 37, 26,
                    (uint32_t)(limits[i] / ((37 + 26) * type_bytes(type)) + beyond));
  }
}

static void every_available_provider_is_exact(void **state) {
  (void)state;
  for (salvo_kernels choice = SALVO_KERNELS_PORTABLE; choice <= SALVO_KERNELS_BLAS; choice++) {
    struct cpu cpu = {0};
    if (cpu_init(&cpu, choice) != SALVO_SUCCESS || cpu.why_replaced) {
      print_message("left out: %s\n", cpu.why_replaced ? cpu.why_replaced : salvo_error_message());
      continue;
    }
    cpu_begin(&cpu, 1, 1);
    check_all_shapes(&cpu);
    cpu_end(&cpu);
  }
}

#ifndef EMULATED
static void every_vector_width_is_exact_on_this_processor(void **state) {
  (void)state;
  struct cpu cpu;
  OK(cpu_init(&cpu, SALVO_KERNELS_PORTABLE));
  cpu.tiles = &tiles_32_bytes_anywhere;
  check_all_shapes(&cpu);
  cpu.tiles = &tiles_64_bytes_anywhere;
  check_all_shapes(&cpu);
}
#endif

/* The automatic choice, on blocks large enough to go to other providers where those are built
 * in. */
static void large_blocks_are_exact_whoever_takes_them(void **state) {
  (void)state;
  struct cpu cpu;
  OK(cpu_init(&cpu, SALVO_KERNELS_AUTO));
  cpu_begin(&cpu, 600, 330);
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type++) {
    check_stack(&cpu, type, 203, 9, 37);
    check_stack(&cpu, type, 600, 330, 5);
  }
  cpu_end(&cpu);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_available_provider_is_exact),
      cmocka_unit_test(large_blocks_are_exact_whoever_takes_them),
#ifndef EMULATED
      cmocka_unit_test(every_vector_width_is_exact_on_this_processor),
#endif
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
