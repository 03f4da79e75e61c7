/* Cuts a sweep's block of A into pieces that fit the registers. */
#include "base/element.h"
#include "cpu/providers.h"

static const struct panel_block *run_in_pieces(const struct tile_set *tiles,
                                               const struct tile_shapes *shapes,
                                               struct sweep_job whole, int64_t vectors,
                                               int64_t vector_bytes) {
  const struct sweep *sweep = whole.sweep;
  const int parts = type_parts(sweep->type);

  struct sweep_job job = whole;
  const struct panel_block *end = NULL;
  /* An odd vector goes first, which leaves the last piece the two that overlapping needs. */
  for (int64_t vector = 0, height = 2 - vectors % 2; vector < vectors;
       vector += height, height = 2) {
    const int64_t top = vector * vector_bytes;
    const struct split deep = split_evenly(sweep->k, tiles->depths[height - 1] / parts);
    job.top = top;
    job.last_vector = min64(vector_bytes, whole.last_vector - top);
    for (int i = 0, k = 0; i < deep.parts; k += part_size(deep, i++)) {
      job.a = whole.a + top + k * whole.column_step;
      job.b = whole.b + k * whole.element;
      end = shapes->sweep[height - 1][part_size(deep, i) * parts - 1](&job);
    }
  }
  return end;
}

const struct panel_block *tiles_sweep(const struct tile_set *tiles, const struct sweep *sweep) {
  if (sweep->m == 0 || sweep->n == 0 || sweep->k == 0) {
    const struct panel_block *end = sweep->first;
    while (end < sweep->end && above_cutoff(end->log_norm, sweep->cutoff)) end++;
    return end;
  }
  const int64_t element = type_bytes(sweep->type), column_bytes = sweep->m * element;
  const struct vector_choice choice = choose_vectors(tiles, column_bytes);
  const struct tile_shapes *shapes = tiles->shapes[type_is_double(sweep->type)][choice.width];
  const struct sweep_job job = {.sweep = sweep,
                                .a = sweep->a,
                                .b = sweep->b,
                                .element = element,
                                .b_step = sweep->k * element,
                                .column_step = column_bytes,
                                .last_vector = column_bytes - choice.bytes};
  const int64_t depth = (int64_t)sweep->k * type_parts(sweep->type);
  if (choice.count <= SWEEP_VECTORS && depth <= tiles->depths[choice.count - 1])
    return shapes->sweep[choice.count - 1][depth - 1](&job);
  return run_in_pieces(tiles, shapes, job, choice.count, choice.bytes);
}
