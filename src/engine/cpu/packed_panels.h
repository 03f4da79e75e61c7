/* A step's two panels as packed blocks (cpu/packed.h). Each block is copied in the precisions in
 * which it is multiplied: mostly one, and none if the filter skips all its products. */
#ifndef SALVO_ENGINE_CPU_PACKED_PANELS_H
#define SALVO_ENGINE_CPU_PACKED_PANELS_H

#include "cpu/packed.h"
#include "engine/cpu/panel_reader.h"
#include "engine/cpu/strips.h"

#define NOT_PACKED UINT32_MAX

struct packed_panels {
  const struct job *job;
  void *values[PRECISIONS][SIDES];
  uint32_t *offsets[PRECISIONS][SIDES]; /* by block of the panel, in lanes */
  /* The strips' index of B has the offsets of the doubles. This copy has those of the singles. */
  struct panel_block *b_singles;
  struct reach *reaches; /* by position in the slice */
};

/* Takes the memory for the largest step. */
salvo_status packed_panels_allocate(struct packed_panels *packed, const struct job *job,
                                    struct scope *scope);

/* Gives the slice's blocks their places, B's strip by strip. The strips' offsets must be the
 * blocks' numbers in the panel, and are replaced. */
void packed_panels_lay_out(const struct packed_panels *packed, int64_t slice,
                           const struct strips *strips);

/* Whether a local panel can be packed straight from its sources, which saves packing it twice. */
static inline bool packs_from_sources(const struct problem *problem) {
  return !problem->extent[INNER].is_limited;
}

void packed_panels_fill_row(const struct packed_panels *packed, const struct panel_reader *reader,
                            int64_t row);

/* The same for all rows, on all threads. */
void packed_panels_fill(const struct packed_panels *packed, const struct panel_reader *reader);

struct packed_operands packed_panels_operands(const struct packed_panels *packed, void *c);

#endif
