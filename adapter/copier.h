/* Copies blocks between the two libraries. Both mostly store neighbouring blocks side by side, and
 * one long copy is much faster than many of a few cache lines, so a copier holds back a run. */
#ifndef SALVO_ADAPTER_COPIER_H
#define SALVO_ADAPTER_COPIER_H

#include "foreign.h"

#include <stddef.h>

/* Each thread has its own. Start with the layout alone. */
struct copier {
  const struct layout *layout;
  char *to;
  const char *from;
  size_t bytes;
};

size_t element_bytes(salvo_type type);

/* Copies a block of rows x cols, or writes its mirror image, by the next copier_flush(). */
void copier_add(struct copier *copier, void *to, const void *from, int32_t rows, int32_t cols,
                bool reflects);
void copier_flush(struct copier *copier);

#endif
