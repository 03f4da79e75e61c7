/* The three ways to add a stack block's products to C. */
#ifndef SALVO_CPU_PROVIDERS_H
#define SALVO_CPU_PROVIDERS_H

#include "cpu/cpu.h"
#include "cpu/tile.h"

/* `products` are the block's own. It has at least one element. */
void tiles_multiply(const struct cpu *cpu, const struct cpu_operands *operands,
                    const struct stack_block *block, const struct product *products);

const struct panel_block *tiles_sweep(const struct tile_set *tiles, const struct sweep *sweep);

#if SALVO_WITH_LIBXSMM
/* For real types. Returns false, with C untouched, when it cannot take the block. */
bool xsmm_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products);
#else
#define xsmm_multiply(operands, block, products) false
#endif

#if SALVO_WITH_BLAS
/* Why the BLAS must not be called, or NULL if the calls below may follow. */
const char *blas_problem(void);

/* These bracket a multiplication. Afterwards the BLAS is threaded as it was before. */
void blas_begin(void);
void blas_end(void);

/* Within that, these bracket a thread's calls of blas_multiply(). It may have to wait its turn. */
void blas_enter(void);
void blas_leave(void);

void blas_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products);
#else
#define blas_problem() "this salvo was built without it"
#define blas_begin() ((void)0)
#define blas_end() ((void)0)
#define blas_enter() ((void)0)
#define blas_leave() ((void)0)
#define blas_multiply(operands, block, products) ((void)0)
#endif

#endif
