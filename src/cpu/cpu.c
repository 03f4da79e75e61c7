#include "cpu/cpu.h"

#include "base/element.h"
#include "base/system.h"
#include "base/tuning.h"
#include "cpu/providers.h"

/* NULL when the build or the processor lacks the instruction set. */
static const struct tile_set *tiles_for(salvo_kernels kernels) {
#if SALVO_WITH_X86
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl");
  if (kernels == SALVO_KERNELS_AVX2 && has_avx2) return &tiles_avx2;
  if (kernels == SALVO_KERNELS_AVX512 && has_avx2 && has_avx512) return &tiles_avx512;
#endif
  return kernels == SALVO_KERNELS_PORTABLE ? &tiles_portable : NULL;
}

/* For the BLAS or LIBXSMM. A caller who asked for one that is not safe gets our kernels, with
 * sweeps and coarsening. Neither library reports that it got no memory: OpenBLAS hangs, BLIS aborts
 * and LIBXSMM crashes. How much of a limit is left plays no part, so that results are reproducible.
 */
static bool may_call(struct cpu *cpu, salvo_kernels library) {
  const char *problem = NULL;
  if (memory_is_limited())
    problem = "the process's memory is limited, and that library cannot report that it got none";
  else if (library == SALVO_KERNELS_BLAS)
    problem = blas_problem();
  if (problem && cpu->choice == library) {
    cpu->choice = cpu->own;
    cpu->why_replaced = problem;
  }
  return !problem;
}

salvo_status cpu_init(struct cpu *cpu, salvo_kernels choice) {
  if ((choice == SALVO_KERNELS_LIBXSMM && !SALVO_WITH_LIBXSMM) ||
      (choice == SALVO_KERNELS_BLAS && !SALVO_WITH_BLAS))
    return FAIL(SALVO_ERROR_UNAVAILABLE, "this salvo was built without the %s kernels",
                kernels_name(choice));
  salvo_kernels own = choice;
  if (choice == SALVO_KERNELS_AUTO || choice > SALVO_KERNELS_AVX512)
    for (own = SALVO_KERNELS_AVX512; !tiles_for(own);) own--;
  const struct caches caches = cache_sizes();
  const bool is_wide = own == SALVO_KERNELS_AVX512;
  const int64_t large = is_wide ? caches.level2 / 2 : caches.level1 * LARGE_PRODUCT_PERCENT / 100;
  const int64_t chunk = caches.level1 * (is_wide ? WIDE_CHUNK_PERCENT : CHUNK_PERCENT) / 100;
  *cpu = (struct cpu){.choice = choice,
                      .own = own,
                      .tiles = tiles_for(own),
                      .chunk_bytes =
                          min64(chunk, large), /* a large product must be alone in its chunk */
                      .large_product_bytes = large,
                      .sweep_edge = SWEEP_EDGE,
                      .coarse_edge = COARSE_EDGE};
  if (!cpu->tiles)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "this processor cannot run the %s kernels",
                kernels_name(choice));
  if (!cpu_may_use_own_kernels(cpu)) may_call(cpu, choice);
  return SALVO_SUCCESS;
}

/* The rules are fixed, not timed, so that results are reproducible. */
static bool prefers_xsmm(const struct cpu *cpu, salvo_type type, const struct stack_block *block) {
  if (!SALVO_WITH_LIBXSMM || !cpu->may_use_xsmm || type_is_complex(type)) return false;
  if (cpu->choice != SALVO_KERNELS_AUTO) return cpu->choice == SALVO_KERNELS_LIBXSMM;
  return cpu->own == SALVO_KERNELS_AVX512 && block->m >= XSMM_FEWEST_ROWS &&
         block->m <= XSMM_MOST_ROWS && block->depth >= (uint64_t)XSMM_LEAST_DEPTH * block->count;
}

/* For an m x n block of C. */
static bool prefers_blas(const struct cpu *cpu, int64_t m, int64_t n) {
  if (cpu->choice != SALVO_KERNELS_AUTO) return cpu->choice == SALVO_KERNELS_BLAS;
  const int64_t edge = cpu->own == SALVO_KERNELS_AVX512 ? BLAS_EDGE_WITH_AVX512 : BLAS_EDGE;
  return min64(m, n) >= edge;
}

void cpu_begin(struct cpu *cpu, int64_t m, int64_t n) {
  cpu->uses_blas = prefers_blas(cpu, m, n) && may_call(cpu, SALVO_KERNELS_BLAS);
  cpu->may_use_xsmm = may_call(cpu, SALVO_KERNELS_LIBXSMM);
  if (cpu->uses_blas) blas_begin();
}

void cpu_end(struct cpu *cpu) {
  if (cpu->uses_blas) blas_end();
  cpu->uses_blas = false;
}

static salvo_kernels run_block(const struct cpu *cpu, const struct cpu_operands *operands,
                               const struct stack_block *block, const struct product *products) {
  const bool suits_libraries = !operands->a_is_row_major;
  if (suits_libraries && cpu->uses_blas && prefers_blas(cpu, block->m, block->n)) {
    blas_multiply(operands, block, products);
    return SALVO_KERNELS_BLAS;
  }
  if (suits_libraries && prefers_xsmm(cpu, operands->type, block) &&
      xsmm_multiply(operands, block, products))
    return SALVO_KERNELS_LIBXSMM;
  tiles_multiply(cpu, operands, block, products);
  return cpu->own;
}

void cpu_run_stack(const struct cpu *cpu, const struct cpu_operands *operands,
                   const struct stack *stack, int64_t flop[KERNEL_CHOICES]) {
  if (cpu->uses_blas) blas_enter();
  for (int64_t i = 0; i < stack->block_count; i++) {
    const struct stack_block *block = &stack->blocks[i];
    if (block->m == 0 || block->n == 0) continue;
    const salvo_kernels provider = run_block(cpu, operands, block, stack->products + block->first);
    flop[provider] += 2 * (int64_t)block->m * block->n * block->depth;
  }
  if (cpu->uses_blas) blas_leave();
}

bool cpu_prefers_sweeps(const struct cpu *cpu, double m, double k) {
  return cpu_may_use_own_kernels(cpu) && m <= cpu->sweep_edge && k <= cpu->sweep_edge;
}

/* Vectors can then run along a single row of C. */
bool cpu_prefers_rows_of_b(const struct cpu *cpu, double m, double n) {
  return m < 2 && n > cpu->sweep_edge;
}

/* Short columns fill vectors poorly, and blocks this deep are not packed in any case. */
bool cpu_prefers_rows_of_a(double m, double n, double k) {
  return m <= DOTS_EDGE && n <= DOTS_EDGE && k > LARGEST_PACKED_EDGE;
}

int32_t cpu_padded_rows(const struct cpu *cpu, salvo_type type, int32_t rows) {
  if (rows == 0) return 0;
  const struct vector_choice vectors = choose_vectors(cpu->tiles, rows * type_bytes(type));
  const int32_t padded = (int32_t)(vectors.count * vectors.bytes / type_bytes(type));
  return padded - rows <= rows / ROWS_PER_PADDING ? padded : rows;
}

int64_t cpu_run_sweep(const struct cpu *cpu, const struct sweep *sweep) {
  return tiles_sweep(cpu->tiles, sweep) - sweep->first;
}
