/* The buffers of Cannon's steps, and a panel's way through them: packed where the operand is, sent
 * and received where MPI can take it, and multiplied where the placement says. */
#ifndef SALVO_MULTIPLY_SUPPLY_H
#define SALVO_MULTIPLY_SUPPLY_H

#include "multiply/plan.h"

/* Sets the plan's `buffer_bytes`. The next three depend on its placement. */
void supply_measure(struct plan *plan);
int64_t supply_device_bytes(const struct plan *plan);
salvo_status supply_secure_device(const struct plan *plan);
salvo_status supply_secure_host(const struct plan *plan);

/* Packs a panel for another rank, unless it is still there or can go from where it lies. Returns
 * what to hand to MPI. */
const void *supply_outgoing(const struct plan *plan, int side, int64_t slice, int taker,
                            bool is_packed);

/* Where MPI is to put a step's panel. */
void *supply_incoming(const struct plan *plan, int side, int64_t step);

/* One of these two readies a step's panel: this rank's own, or one that has arrived. */
void supply_own(const struct plan *plan, int side, int64_t step, int64_t slice);
void supply_arrived(const struct plan *plan, int side, int64_t step, int64_t slice);

/* Those leave out a panel that merging does without. This readies it after all. */
void supply_unmerged(const struct plan *plan, int side, int64_t step, int64_t slice);

/* Where the step's stacks then find it. */
struct acc_memory supply_panel(const struct plan *plan, int side, int64_t step);

#endif
