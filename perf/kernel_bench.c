/* Measures each kernel provider on stacks of one block shape, in GFLOP/s on one thread. The rule in
 * src/cpu/cpu.c that picks a provider rests on this table.
 *
 *   salvo-kernel-bench [s|d|c|z] [EDGE | MxNxK ...]
 *
 * Operands are drawn at random from 2 MiB of blocks a side, as from a strip in the last-level
 * cache. Providers take turns, so that a change in the machine's speed hits them alike. A complex
 * product counts 8 m n k flops here. */
#include "base/element.h"
#include "base/timers.h"
#include "cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>

enum { PRODUCTS_PER_BLOCK = 12, MAX_BLOCKS = 512, TURNS = 7, PANEL_MIB = 2 };

static void *filled(salvo_type type, int64_t count) {
  void *values = malloc((size_t)(count * type_bytes(type)));
  if (!values) abort();
  for (int64_t i = 0; i < count; i++) element_set(type, values, i, (salvo_scalar){0.5, 0.25});
  return values;
}

/* 0 when another provider did the work. */
static double rate(salvo_kernels provider, const struct cpu_operands *operands,
                   const struct stack *stack) {
  struct cpu cpu;
  if (cpu_init(&cpu, provider) != SALVO_SUCCESS) return 0;
  int64_t flop[KERNEL_CHOICES] = {0};
  cpu_begin(&cpu, stack->blocks[0].m, stack->blocks[0].n);
  const double start = timer_now();
  while (timer_now() - start < 0.02) cpu_run_stack(&cpu, operands, stack, flop);
  const double seconds = timer_now() - start;
  cpu_end(&cpu);
  return 1e-9 * (double)flop[provider] * (type_is_complex(operands->type) ? 4 : 1) / seconds;
}

static void measure(salvo_type type, int64_t m, int64_t n, int64_t k) {
  static struct stack_block blocks[MAX_BLOCKS];
  static struct product products[MAX_BLOCKS * PRODUCTS_PER_BLOCK + STACK_LOOKAHEAD];
  const int64_t sizes[SIDES] = {m * k, k * n}, panel = PANEL_MIB * MIB / type_bytes(type);
  const int64_t count = max64(1, min64(MAX_BLOCKS, 10000000 / (m * n * k)));
  for (int64_t i = 0; i < count; i++)
    blocks[i] = (struct stack_block){.offset = i * m * n,
                                     .m = (int32_t)m,
                                     .n = (int32_t)n,
                                     .first = (uint32_t)(i * PRODUCTS_PER_BLOCK),
                                     .count = PRODUCTS_PER_BLOCK,
                                     .depth = (uint32_t)(k * PRODUCTS_PER_BLOCK),
                                     .overwrite = true};
  uint64_t random = 0;
  for (int64_t i = 0; i < count * PRODUCTS_PER_BLOCK; i++)
    for (int side = 0; side < SIDES; side++) {
      random = fingerprint_add(random, i);
      products[i].offset[side] =
          (uint32_t)((int64_t)(random >> 1) % panel / sizes[side] * sizes[side]);
      products[i].k = (uint32_t)k;
    }
  void *a = filled(type, panel + m * k), *b = filled(type, panel + k * n);
  const struct cpu_operands operands = {type, {a, b}, filled(type, count * m * n), true, false};
  const struct stack stack = {blocks, count, products};

  double best[KERNEL_CHOICES] = {0};
  for (int turn = 0; turn < TURNS; turn++)
    for (int provider = SALVO_KERNELS_PORTABLE; provider < KERNEL_CHOICES; provider++) {
      const double measured = rate((salvo_kernels)provider, &operands, &stack);
      if (measured > best[provider]) best[provider] = measured;
    }
  printf("%5d%5d%5d", (int)m, (int)n, (int)k);
  for (int provider = SALVO_KERNELS_PORTABLE; provider < KERNEL_CHOICES; provider++)
    best[provider] > 0 ? printf("%10.1f", best[provider]) : printf("%10s", "-");
  printf("\n");
  fflush(stdout);
  free(a), free(b), free(operands.c);
}

static bool measure_shape(salvo_type type, const char *text) {
  int64_t edges[3];
  for (int i = 0; i < 3; i++) {
    char *end = NULL;
    edges[i] = i > 0 && !*text ? edges[i - 1] : strtol(text, &end, 10);
    if (end) text = end + (*end == 'x');
    if (edges[i] < 1 || edges[i] > 4096) return false;
  }
  measure(type, edges[0], edges[1], edges[2]);
  return true;
}

int main(int argc, char **argv) {
  static const char letters[] = "sdcz";
  static const int usual[] = {1, 2, 4, 5, 6, 9, 13, 16, 23, 26, 32, 48, 64, 96, 128, 192, 256, 512};
  const char *letter = argc > 1 && strlen(argv[1]) == 1 ? strchr(letters, argv[1][0]) : NULL;
  const salvo_type type = letter ? (salvo_type)(SALVO_FLOAT + (letter - letters)) : SALVO_DOUBLE;
  const int first = letter ? 2 : 1;
  printf("%s, GFLOP/s\n%5s%5s%5s", type_name(type), "m", "n", "k");
  for (int provider = SALVO_KERNELS_PORTABLE; provider < KERNEL_CHOICES; provider++)
    printf("%10s", kernels_name((salvo_kernels)provider));
  printf("\n");
  for (int i = 0; first == argc && i < COUNT_OF(usual); i++)
    measure(type, usual[i], usual[i], usual[i]);
  for (int i = first; i < argc; i++)
    if (!measure_shape(type, argv[i])) {
      fprintf(stderr, "usage: salvo-kernel-bench [s|d|c|z] [EDGE | MxNxK ...]\n");
      return 2;
    }
  return 0;
}
