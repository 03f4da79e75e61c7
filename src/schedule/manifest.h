/* A manifest is the index of what a holder will send to one rank. For each slice that has any
 * blocks it has a heading, and then the entries of those in double precision and of those in
 * single, in the order of their values. */
#ifndef SALVO_SCHEDULE_MANIFEST_H
#define SALVO_SCHEDULE_MANIFEST_H

#include "base/precision.h"

/* Beside a tiny block, the index is a good part of the traffic. So it is packed, and names a row
 * only where one begins. Rows and columns are global. */
struct __attribute__((packed)) manifest_entry {
  int32_t line; /* a block's column, or the complement of the following blocks' row */
  int16_t log_norm;
};

struct __attribute__((packed)) manifest_heading {
  int32_t slice;
  uint32_t entries[PRECISIONS];
};

#endif
