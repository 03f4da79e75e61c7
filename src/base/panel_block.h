/* What kernels and memory pools need to know of panels. engine/workload.h has the rest. */
#ifndef SALVO_BASE_PANEL_BLOCK_H
#define SALVO_BASE_PANEL_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* An entry in a panel's index. */
struct panel_block {
  int32_t col;      /* A: position in the slice of the summed index. B: local column of C. */
  int32_t log_norm; /* see engine/filter.h; 0 without a filter */
  uint32_t offset;  /* of its values, in elements */
};

/* The filter's one comparison. engine/filter.h says where the cutoff comes from. */
static inline bool above_cutoff(int32_t log_norm, int32_t cutoff) {
  return log_norm > cutoff;
}

/* Each operand has a buffer for the panel being multiplied, one for the panel that arrives
 * meanwhile, and one for the panel that leaves. The first two swap roles after each step. */
enum { PANEL_EVEN_STEP, PANEL_ODD_STEP, PANEL_OUTGOING, PANEL_BUFFERS };

#endif
