#include "engine/gpu/norms.h"

#include "base/tuning.h"
#include "device/arrays.h"
#include "device/launch.h"
#include "engine/gpu/lines.h"
#include "engine/gpu/sets.h"

static int64_t largest_block(const struct sparse *sparse) {
  return (int64_t)sparse->extent[ROWS].largest * sparse->extent[COLS].largest;
}

static int64_t chain_count(const struct storage *storage) {
  return REDUCTION_CHAINS * (storage->blocks + storage->elements / REDUCTION_SEGMENT);
}

/* With one item for each large block, few threads would run, and no two would read the same
 * line. */
static struct acc_memory take_chains(struct scratch *scratch, const struct storage *storage,
                                     int64_t largest) {
  if (largest <= REDUCTION_SEGMENT && storage->elements <= ELEMENTS_FOR_ONE_ITEM * storage->blocks)
    return (struct acc_memory){0};
  return SCRATCH_NEW(scratch, struct reduction_result, chain_count(storage));
}

/* Completes the arguments with what the storage says. */
static void reduce_blocks(struct device *device, const struct storage *x, salvo_type type,
                          struct reduce_blocks_arguments arguments) {
  arguments.x = storage_arrays(x);
  arguments.rows = x->rows;
  arguments.blocks = x->blocks;
  arguments.count = arguments.chains.handle ? chain_count(x) : 0;
  const struct acc_launch chains = {KERNEL_reduce_chains, type, &arguments};
  /* A norm takes two passes, and the first finds its scale. */
  arguments.finds_scale = arguments.kind == REDUCTION_NORM;
  if (arguments.finds_scale) device_launch(device, &chains);
  arguments.finds_scale = false;
  device_launch(device, &chains);
  arguments.count = x->blocks;
  device_launch(device, &(struct acc_launch){KERNEL_reduce_blocks, type, &arguments});
}

struct acc_memory device_block_norms(struct scratch *scratch, const struct storage *storage,
                                     salvo_type type, int64_t largest) {
  const struct acc_memory norms = SCRATCH_NEW(scratch, struct reduction_result, storage->blocks);
  const struct acc_memory chains = take_chains(scratch, storage, largest);
  if (scratch->status == SALVO_SUCCESS)
    reduce_blocks(scratch->device, storage, type,
                  (struct reduce_blocks_arguments){
                      .chains = chains, .results = norms, .kind = REDUCTION_NORM});
  scratch_drop(scratch, chains);
  return norms;
}

salvo_status device_measure(enum measure measure, const struct sparse *x, const struct storage *y,
                            struct workspace workspace, struct reduction_result *result) {
  struct scratch *scratch = workspace.device;
  struct device *device = scratch->device;
  const struct storage *storage = x->storage;
  const enum reduction_kind kind = measure_kind(measure);
  const int64_t count = measure_is_by_rows(measure) ? storage->rows : storage->blocks;
  struct reduce_blocks_arguments blocks = {.kind = kind, .mirror_form = x->mirror_form};
  TRY(device_axis_lines(device, x->extent, &blocks.lines));
  blocks.results =
      SCRATCH_NEW(scratch, struct reduction_result, with_tree(count, REDUCTION_FAN_IN));
  if (!measure_is_by_rows(measure)) blocks.chains = take_chains(scratch, storage, largest_block(x));
  TRY(scratch->status);
  if (measure == MEASURE_DOT) blocks.y = storage_arrays(y);
  if (measure == MEASURE_DIAGONAL)
    LAUNCH(device, count_diagonal, storage_arrays(storage), blocks.lines, blocks.results, count);
  else if (measure == MEASURE_TRACE)
    LAUNCH_TYPED(device, x->type, reduce_diagonal, storage_arrays(storage), blocks.lines,
                 blocks.results, count);
  else
    reduce_blocks(device, storage, x->type, blocks);
  const struct acc_memory total =
      device_total(device, kind, blocks.results, count, (struct acc_memory){0});
  return device_fetch(device, &(struct fetch){result, total, sizeof *result}, 1);
}

/* ---- Dropping blocks ---- */

salvo_status device_reserve_drop(struct dropping *dropping, struct workspace workspace) {
  const struct storage *storage = dropping->sparse.storage;
  struct scratch *scratch = dropping->scratch = workspace.device;
  const int64_t bytes = storage->values.bytes;
  dropping->buffer_bytes =
      round_up(max64(ceil_div(bytes, COMPACTION_PASSES), min64(bytes, SMALLEST_COMPACTION_BYTES)),
               sizeof(int32_t));
  dropping->norms = SCRATCH_NEW(scratch, struct reduction_result, storage->blocks);
  dropping->chains = take_chains(scratch, storage, largest_block(&dropping->sparse));
  dropping->kept = SCRATCH_NEW(scratch, struct prefix, with_tree(storage->blocks + 1, SCAN_FAN_IN));
  dropping->buffer = SCRATCH_NEW(scratch, char, dropping->buffer_bytes);
  dropping->index = SCRATCH_NEW(scratch, char, index_bytes_for(storage->rows, storage->blocks));
  return scratch->status;
}

/* A device's threads cannot copy overlapping values in order, so those that stay go through the
 * buffer. Values only move down, so no pass overwrites what a later one reads. */
static void close_gaps(const struct dropping *dropping, int64_t elements) {
  const struct storage *storage = dropping->sparse.storage;
  const struct storage_arrays arrays = storage_arrays(storage);
  struct device *device = dropping->scratch->device;
  const int64_t word = SIZEOF(int32_t), each = type_bytes(dropping->sparse.type) / word;
  const int64_t team = team_for(storage->blocks, storage->elements), words = elements * each;
  for (struct limit window = {0, 0}; window.end < words; window.begin = window.end) {
    window.end = min64(window.begin + dropping->buffer_bytes / word, words);
    LAUNCH(device, gather_kept, arrays, dropping->kept, dropping->buffer, storage->blocks * team,
           team, each, window);
    LAUNCH(device, copy, acc_at(arrays.values, window.begin * word), dropping->buffer,
           window.end - window.begin);
  }
}

void device_drop(const struct dropping *dropping, double eps) {
  struct storage *storage = dropping->sparse.storage;
  struct device *device = dropping->scratch->device;
  const int64_t rows = storage->rows, blocks = storage->blocks;
  if (blocks == 0) return;
  const struct storage_arrays old = storage_arrays(storage);
  reduce_blocks(device, storage, dropping->sparse.type,
                (struct reduce_blocks_arguments){.chains = dropping->chains,
                                                 .results = dropping->norms,
                                                 .kind = REDUCTION_NORM});
  LAUNCH(device, choose_kept, old, dropping->norms, dropping->kept, blocks + 1, eps);
  device_scan(device, dropping->kept, blocks + 1);
  struct prefix kept;
  const struct fetch totals = {&kept, acc_at(dropping->kept, blocks * SIZEOF(struct prefix)),
                               sizeof kept};
  if (device_fetch(device, &totals, 1) != SALVO_SUCCESS || kept.first == blocks) return;
  if (kept.first < 0 || kept.first > blocks || kept.second < 0 || kept.second > storage->elements) {
    fail_by_count(device);
    return;
  }
  close_gaps(dropping, kept.second);
  LAUNCH(device, index_kept, old, index_arrays(dropping->index, rows, kept.first), dropping->kept,
         max64(rows, blocks) + 1, rows, blocks);
  LAUNCH(device, copy, old.offset, dropping->index,
         index_bytes_for(rows, kept.first) / SIZEOF(int32_t));
  storage_shrink_on_device(storage, dropping->sparse.type, kept.first, kept.second);
}
