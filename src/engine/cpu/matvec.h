/* Matrix times vector, on the kernels of the multiplication: each block row of A is one block of a
 * stack. */
#ifndef SALVO_ENGINE_CPU_MATVEC_H
#define SALVO_ENGINE_CPU_MATVEC_H

#include "engine/engine.h"

/* Takes the room for the products of `threads` threads. */
salvo_status matvec_reserve_products(struct matvec *matvec, int threads, struct scope *scope);

/* Consecutive rows whose blocks a stack's 32-bit offsets can reach. */
struct row_run {
  salvo_range rows;
  struct acc_memory values; /* from the first row's on */
};

/* Moves on to the next run. Start with all zeros; it returns false at the end. */
bool matvec_next_run(const struct matvec *matvec, struct row_run *run);

/* The stack of one row of a run, which lies in `block` and in the calling thread's products. */
struct stack matvec_stack(const struct matvec *matvec, const struct row_run *run, int64_t row,
                          struct stack_block *block);

/* The CPU engine's calls, as engine.h describes them. */
salvo_status host_reserve_matvec(struct matvec *matvec, struct scope *scope);
salvo_status host_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y);

#endif
