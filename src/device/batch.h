/* One thread's way to the device for its stacks. It gathers them in a slot, cuts their blocks into
 * tiles, and launches a kernel for each size of tile.
 *
 * What does not fit on the device travels in the slot too. Sums start from C's value and run in the
 * stack's order, so neither that nor where a batch ends changes a bit of the result. */
#ifndef SALVO_DEVICE_BATCH_H
#define SALVO_DEVICE_BATCH_H

#include "device/device.h"

/* What a step's stacks refer to. */
struct batch_operands {
  salvo_type type;
  enum kernel_family family; /* for tiles */
  int64_t large_edge;        /* blocks of C with both edges this long go to FAMILY_LARGE instead */
  int64_t largest_k;
  bool uses_windows; /* only if the offsets of A ascend within each block's products */
  /* With these, the memory below is the host's. The second implies the first. */
  bool streams_c, streams_panels;
  struct acc_memory panel[SIDES], c;
};

struct batch {
  struct device *device;
  struct channel *channel;
  struct batch_operands operands;
  int64_t flop[FAMILIES];

  struct slot *slot; /* NULL while empty */
  struct entry *entries;
  struct homeward *homewards;
  int64_t entry_count, homeward_count, product_count;
  int64_t value_bytes; /* at the slot's end */
  struct group {
    int64_t members[TILE_GROUP], count;
    int64_t begin, end, elements_read; /* of A */
  } groups[TILE_SIZES];                /* that are forming */
};

/* The smallest slot for blocks up to this size. */
int64_t batch_slot_bytes(const struct batch_operands *operands, int64_t m, int64_t n);

/* For the staging as it is now. Set `operands` before each step. */
salvo_status batch_init(struct batch *batch, struct device *device, int channel,
                        struct scope *scope);

void batch_add(struct batch *batch, const struct stack *stack);

/* Launches what is left. A streamed C is complete on return. */
void batch_finish(struct batch *batch);

#endif
