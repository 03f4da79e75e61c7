#include "distributions.h"

#include <stdlib.h>

static int rank_at(const struct layout *layout, int place) {
  return layout->ranks[place / layout->grid_cols + place % layout->grid_cols * layout->grid_rows];
}

static bool fits(struct cached_distribution entry, const struct layout *layout) {
  salvo_distribution_info ours = {.size = sizeof ours};
  salvo_grid_info grid = {.size = sizeof grid};
  salvo_distribution_get_info(entry.distribution, &ours);
  salvo_grid_get_info(ours.grid, &grid);
  bool is_same = ours.block_rows == layout->block_rows && ours.block_cols == layout->block_cols &&
                 grid.rows == layout->grid_rows && grid.cols == layout->grid_cols &&
                 are_equal(ours.row_sizes, layout->row_sizes, layout->block_rows) &&
                 are_equal(ours.col_sizes, layout->col_sizes, layout->block_cols) &&
                 are_equal(ours.row_owners, layout->row_owners, layout->block_rows) &&
                 are_equal(ours.col_owners, layout->col_owners, layout->block_cols);
  for (int place = 0; is_same && place < grid.rows * grid.cols; place++)
    is_same = entry.ranks[place] == rank_at(layout, place);
  return is_same;
}

static void move_to_front(struct distribution_cache *cache, size_t index) {
  const struct cached_distribution entry = cache->entries[index];
  memmove(cache->entries + 1, cache->entries, sizeof entry * index);
  cache->entries[0] = entry;
}

static void release(struct cached_distribution *entry) {
  salvo_distribution_destroy(entry->distribution);
  free(entry->ranks);
  *entry = (struct cached_distribution){0};
}

salvo_distribution *distributions_find(struct distribution_cache *cache,
                                       const struct layout *layout) {
  for (size_t i = 0; i < CACHED_DISTRIBUTIONS && cache->entries[i].distribution; i++) {
    if (!fits(cache->entries[i], layout)) continue;
    move_to_front(cache, i);
    return cache->entries[0].distribution;
  }
  return NULL;
}

salvo_status distributions_add(struct distribution_cache *cache, salvo_context *context,
                               const struct layout *layout, int *ranks) {
  struct cached_distribution *last = &cache->entries[CACHED_DISTRIBUTIONS - 1];
  release(last);
  last->ranks = ranks;
  for (int place = 0; place < layout->grid_rows * layout->grid_cols; place++)
    ranks[place] = rank_at(layout, place);
  salvo_grid *grid = NULL;
  salvo_status status =
      salvo_grid_create(context, layout->grid_rows, layout->grid_cols, ranks, &grid);
  if (status == SALVO_SUCCESS)
    status = salvo_distribution_create(grid, layout->block_rows, layout->block_cols,
                                       layout->row_sizes, layout->col_sizes, layout->row_owners,
                                       layout->col_owners, &last->distribution);
  salvo_grid_destroy(grid);
  if (status == SALVO_SUCCESS) move_to_front(cache, CACHED_DISTRIBUTIONS - 1);
  return status;
}

void distributions_clear(struct distribution_cache *cache) {
  for (int i = 0; i < CACHED_DISTRIBUTIONS; i++) release(&cache->entries[i]);
}
