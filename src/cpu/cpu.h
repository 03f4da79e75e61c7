/* Runs stacks on the CPU. */
#ifndef SALVO_CPU_CPU_H
#define SALVO_CPU_CPU_H

#include "base/settings.h"
#include "cpu/packed.h"
#include "cpu/sweep.h"

struct cpu {
  salvo_kernels choice; /* the caller's, or `own` in place of a library that is not safe */
  salvo_kernels own;    /* which of our instruction sets `tiles` is */
  const struct tile_set *tiles;
  int64_t chunk_bytes, large_product_bytes; /* see tuning.h */
  double sweep_edge; /* tests change these four; see SWEEP_EDGE and COARSE_EDGE */
  int coarse_edge;
  salvo_switch packs;
  bool coarsens_at_any_cost;
  bool uses_blas, may_use_xsmm; /* between cpu_begin() and cpu_end() */
  const char *why_replaced;     /* the caller's choice, until the caller has been warned */
};

struct cpu_operands {
  salvo_type type;
  const void *panel[SIDES];
  void *c;
  bool b_is_column_major; /* unlike in a stack for a device */
  bool a_is_row_major;    /* for real types and a column-major B; our own kernels take it */
};

/* Fails when the build or the processor lacks the chosen kernels. */
salvo_status cpu_init(struct cpu *cpu, salvo_kernels choice);

/* These bracket the stacks of a multiplication whose largest blocks of C are m x n. */
void cpu_begin(struct cpu *cpu, int64_t m, int64_t n);
void cpu_end(struct cpu *cpu);

/* Adds the stack's flops to the entries of the providers that did them. Threads may run stacks with
 * different blocks of C at once. */
void cpu_run_stack(const struct cpu *cpu, const struct cpu_operands *operands,
                   const struct stack *stack, int64_t flop[KERNEL_CHOICES]);

/* Likewise for packed blocks, with the flops by precision. The provider is always `own`. */
void cpu_run_packed(const struct cpu *cpu, const struct packed_operands *operands,
                    const struct stack *stack, int64_t flop[PRECISIONS]);

/* In a vector of a packed block of A. */
int64_t cpu_packed_lanes(const struct cpu *cpu);

/* For blocks of A of about this shape. */
bool cpu_prefers_sweeps(const struct cpu *cpu, double m, double k);

/* For blocks of C of about this shape. The hardware plays no part, as all ranks must choose
 * alike. */
bool cpu_prefers_rows_of_b(const struct cpu *cpu, double m, double n);

/* Whether a transposed real A with blocks of about m x k is best read as it lies, by rows. Likewise
 * the same on all ranks. */
bool cpu_prefers_rows_of_a(double m, double n, double k);

/* The height at which a block's columns are whole vectors, if that takes few more rows. The kernels
 * then do the same arithmetic, with aligned loads. */
int32_t cpu_padded_rows(const struct cpu *cpu, salvo_type type, int32_t rows);

static inline bool cpu_may_use_own_kernels(const struct cpu *cpu) {
  return cpu->choice <= SALVO_KERNELS_AVX512;
}

/* Returns the number of products. The provider is always `own`. */
int64_t cpu_run_sweep(const struct cpu *cpu, const struct sweep *sweep);

#endif
