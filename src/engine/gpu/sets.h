/* Builds a set of (row, column) on the device, as acc/kernels/sets.h describes it:
 *
 *     struct set set = {scratch, rows, cols, most_additions};
 *     while (set_wants_additions(&set)) LAUNCH(device, mark_something, set.arrays, ...);
 *     TRY(sets_count(&set, 1));
 *     TRY(set_list(&set, ...));
 */
#ifndef SALVO_ENGINE_GPU_SETS_H
#define SALVO_ENGINE_GPU_SETS_H

#include "device/transfer.h"
#include "engine/engine.h"

/* Costs one more wait for the device. */
#define UNKNOWN_ADDITIONS INT64_MAX

struct set {
  struct scratch *scratch; /* which also holds a failure */
  int64_t rows, cols, most_additions;
  struct axis_lines lines; /* if the set is to be a storage's pattern */

  struct set_arrays arrays;
  struct acc_memory sums;
  int64_t slots;
  int passes;
  int64_t words, members, elements; /* set by sets_count() */
};

/* True twice, unless there is a failure. Make the same additions both times. */
bool set_wants_additions(struct set *set);

/* Finds the sizes of up to two sets, with one wait. */
salvo_status sets_count(struct set *sets, int count);

/* These end a set: in a list from its scratch memory, in a new storage without values yet, or in
 * nothing. Release the storage also after a failure. */
salvo_status set_list(struct set *set, bool with_words, struct list_arrays *list);
salvo_status set_to_storage(struct set *set, salvo_type type, struct storage *storage);
void set_drop(const struct set *set);

/* The failure for a count from the device that cannot be right. */
salvo_status fail_by_count(struct device *device);

#endif
