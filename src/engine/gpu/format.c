#include "engine/gpu/format.h"

#include "base/tuning.h"
#include "device/launch.h"
#include "device/transfer.h"
#include "engine/gpu/lines.h"

struct gaps {
  uint8_t of[SIDES][GAP_SAMPLES];
};

static salvo_status find_gaps(const struct problem *problem, struct scratch *scratch,
                              struct gaps *gaps) {
  struct fetch fetches[SIDES];
  int count = 0;
  for (int side = 0; side < SIDES; side++) {
    struct storage *storage = problem->operand[side].storage;
    if (!storage->col && storage->blocks > 0) {
      const struct acc_memory found = SCRATCH_NEW(scratch, uint8_t, GAP_SAMPLES);
      if (scratch->status == SALVO_SUCCESS) {
        LAUNCH(scratch->device, sample_gaps, storage_arrays(storage).col, found, GAP_SAMPLES,
               storage->blocks);
        fetches[count++] = (struct fetch){gaps->of[side], found, GAP_SAMPLES};
        continue;
      }
      TRY(storage_bring_index(storage));
    }
    for (int i = 0; i < GAP_SAMPLES; i++)
      gaps->of[side][i] = sample_gap(storage->col, storage->blocks, i);
  }
  return count > 0 ? device_fetch(scratch->device, fetches, count) : SALVO_SUCCESS;
}

/* How many of a row's blocks share a span that has any, if a span holds so many lines. Two blocks
 * are parted by the end of a span the more often, the wider their gap. */
static double blocks_per_span(const uint8_t *gaps, double lines) {
  double partings = 0;
  for (int i = 0; i < GAP_SAMPLES; i++) partings += fmin(fmax(gaps[i], 1) / lines, 1);
  return lines < 1 ? lines : GAP_SAMPLES / partings;
}

/* Each operand has as many tiles as its blocks fill, and they meet in one of the summed index's
 * spans. Rows are taken to cluster as columns do. */
static double cost_of(const struct problem *problem, const struct gaps *gaps,
                      struct tile_format format) {
  double lines[DIMENSIONS];
  for (int which = 0; which < DIMENSIONS; which++) {
    const struct line_list list = local_lines(&problem->extent[which]);
    lines[which] = lines_per_span(&list, format);
  }
  const double f = (double)format.edge / FRAGMENT;
  double cost = (f * f * f + TILE_LOADS * f * f + TILE_OVERHEAD +
                 CELL_COST * lines[ROWS] * lines[COLS] * lines[INNER]) *
                lines[INNER];
  for (int side = 0; side < SIDES; side++)
    cost /= blocks_per_span(gaps->of[side], lines[outer_dimension(side)]) *
            blocks_per_span(gaps->of[side], lines[INNER]);
  return cost;
}

salvo_status choose_format(const struct resources *resources, const struct problem *problem,
                           struct tile_format *format) {
  *format = (struct tile_format){min64(resources->settings->tile_edge, longest_edge(problem->type)),
                                 MOST_PARTS};
  if (format->edge > 0) return SALVO_SUCCESS;
  struct scratch scratch = {.device = resources->device};
  struct gaps gaps;
  const salvo_status status = find_gaps(problem, &scratch, &gaps);
  scratch_clear(&scratch);
  TRY(status);
  double least = 0;
  for (int64_t edge = FRAGMENT; edge <= longest_edge(problem->type); edge += FRAGMENT)
    for (int is_lone = 0; is_lone < 2; is_lone++) {
      const struct tile_format other = {edge, is_lone ? 1 : MOST_PARTS};
      const double cost = cost_of(problem, &gaps, other);
      if (format->edge == 0 || cost < least) *format = other, least = cost;
    }
  return SALVO_SUCCESS;
}
