/* The three ways to add a stack block's products to C. */
#ifndef SALVO_CPU_PROVIDERS_H
#define SALVO_CPU_PROVIDERS_H

#include "cpu/cpu.h"
#include "cpu/tile.h"

/* `products` are the block's own. It has at least one element. */
void tiles_multiply(const struct tile_set *tiles, const struct cpu_operands *operands,
                    const struct stack_block *block, const struct product *products);

const struct panel_block *tiles_sweep(const struct tile_set *tiles, const struct sweep *sweep);

/* The other providers return false, with C untouched, when they cannot take the block. In a build
 * without one, that is always. */

#if SALVO_WITH_LIBXSMM
/* For real types. */
bool xsmm_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products);
#else
#define xsmm_multiply(operands, block, products) false
#endif

#if SALVO_WITH_BLAS
bool blas_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products);

/* False for the reference BLAS, whose plain loops are slower than our kernels at every size. */
bool blas_is_tuned(void);

/* A BLAS with threads of its own would compete with ours, and could round differently for each
 * thread count. Each hold needs a release. */
void blas_hold_to_one_thread(bool hold);
#else
#define blas_multiply(operands, block, products) false
#define blas_is_tuned() false
#define blas_hold_to_one_thread(hold) ((void)0)
#endif

#endif
