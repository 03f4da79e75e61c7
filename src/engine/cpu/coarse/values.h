/* Copies values into coarse panels, and out of coarse rows of the result. */
#ifndef SALVO_ENGINE_CPU_COARSE_VALUES_H
#define SALVO_ENGINE_CPU_COARSE_VALUES_H

#include "engine/cpu/coarse/coarsening.h"
#include "engine/cpu/packed_panels.h"

/* Whether coarse_pack() can read a local panel straight from its sources, which saves packing the
 * fine panel first. It neither conjugates blocks nor trims them. */
static inline bool coarse_pack_reads_sources(const struct problem *problem) {
  return !type_is_complex(problem->type) && !problem->extent[INNER].is_limited;
}

/* Fills a coarse panel from the fine one. Unless `packed` is NULL, each coarse row goes on into
 * that.
 *
 * Returns false if the step must be multiplied in fine blocks: when a value is a NaN or an
 * infinity, which the zeros would spread, or so large that a product which nobody asked for could
 * overflow. Under a filter, the log-norms have ruled that out. */
bool coarse_pack(const struct coarsening *coarsening, const struct panel_reader *reader,
                 const struct packed_panels *packed);

/* Unless the coarse result is held, a thread forms one row of one strip at a time, in this. */
struct coarse_row {
  const struct coarsening *coarsening;
  void *values;
  bool *has_value;
  int64_t *start; /* by coarse column, in `values`; -1 for a block without a value */
};

salvo_status coarse_row_init(struct coarse_row *row, const struct coarsening *coarsening,
                             struct scope *scope);

/* Directs a row strip's products into the coarse row. */
void coarse_row_begin(const struct coarse_row *row, struct row_strip *work);

/* Adds the coarse row to the fine blocks of the new C, which `has_value` describes. */
void coarse_row_scatter(const struct coarse_row *row, const struct row_strip *work,
                        bool *has_value);

#endif
