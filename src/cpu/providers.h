/* The three ways to add a stack block's products to C. */
#ifndef SALVO_CPU_PROVIDERS_H
#define SALVO_CPU_PROVIDERS_H

#include "cpu/cpu.h"
#include "cpu/tile.h"

/* `products` are the block's own. It has at least one element. */
void tiles_multiply(const struct tile_set *tiles, const struct cpu_operands *operands,
                    const struct stack_block *block, const struct product *products);

void tiles_sweep(const struct tile_set *tiles, const struct sweep *sweep);

/* For real types. Returns false, with C untouched, when LIBXSMM cannot generate a kernel. */
bool xsmm_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products);

void blas_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products);

/* A BLAS with threads of its own would compete with ours, and could round differently for each
 * thread count. Returns what to pass to blas_restore_threads(). */
int blas_use_one_thread(void);
void blas_restore_threads(int threads);

#endif
