#ifndef SALVO_BASE_PANEL_BLOCK_H
#define SALVO_BASE_PANEL_BLOCK_H

#include <stdint.h>

/* An entry in a panel's index. */
struct panel_block {
  int32_t col;      /* A: position in the slice of the summed index. B: local column of C. */
  int32_t log_norm; /* see engine/filter.h; 0 without a filter */
  uint32_t offset;  /* of its values, in elements */
};

#endif
