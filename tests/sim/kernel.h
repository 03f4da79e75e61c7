/* What a kernel that g++ has compiled needs from the scheduler in fibers.c. */
#ifndef SALVO_TESTS_SIM_KERNEL_H
#define SALVO_TESTS_SIM_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the host gets as a kernel's handle. */
struct sim_kernel {
  void (*run)(const void *argument);
  size_t argument_bytes;
};

struct sim_index {
  unsigned x;
};

extern struct sim_index sim_thread, sim_block, sim_grid;

void sim_barrier(void);

/* The launch's dynamic shared memory. Each block finds it full of NaN. */
void *sim_shared_memory(void);

/* cp.async of 16 bytes. The target holds NaN from the start, until the last moment that the rules
 * allow. */
void sim_start_copy(void *to, const void *from);
void sim_close_copies(int batches_left);

/* All lanes of the warp must take part. */
uint32_t sim_ballot(uint32_t mask, int predicate);
uint32_t sim_shuffle(uint32_t mask, uint32_t value, int lane);

/* m8n8k4 when `lower` is NULL, and otherwise m16n8k4. */
void sim_mma(double *upper, double *lower, double a_upper, double a_lower, double b);

#ifdef __cplusplus
}
#endif

#endif
