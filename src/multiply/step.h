/* The local work of one Cannon step: the product of two panels, shared among threads. */
#ifndef SALVO_MULTIPLY_STEP_H
#define SALVO_MULTIPLY_STEP_H

#include "multiply/cannon.h"
#include "multiply/strips.h"

/* A step multiplies the caller's blocks, or merged ones. */
enum grain { CALLERS_BLOCKS, MERGED_BLOCKS, GRAINS };

struct stepper {
  const struct plan *plan;
  struct scope scope;
  struct strips strips[GRAINS];
  enum grain grain; /* of the current step */
  int threads;
  struct worker *workers; /* one per thread */
};

/* Takes all the memory that the steps need. Release the stepper also after a failure. */
salvo_status stepper_init(struct stepper *stepper, const struct plan *plan);
void stepper_release(struct stepper *stepper);

/* These bracket the steps. */
void stepper_begin(struct stepper *stepper);
void stepper_end(struct stepper *stepper);

/* Adds the product of the current step's panels to the result, and keeps transfers moving
 * meanwhile. A device may still be at work when this returns. */
void stepper_run(struct stepper *stepper, struct cannon *cannon);

/* Adds the work of all steps to the context's statistics, and returns its flops. */
int64_t stepper_record(const struct stepper *stepper);

#endif
