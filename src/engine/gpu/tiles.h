/* A product in tiles, on the device. acc/kernels/symbolic.h describes its indices. Whole products,
 * the steps of a schedule and the pieces of a product that does not fit all run through these
 * calls, in this order. */
#ifndef SALVO_ENGINE_GPU_TILES_H
#define SALVO_ENGINE_GPU_TILES_H

#include "engine/gpu/lines.h"
#include "engine/gpu/sets.h"

/* A device's counts of the work; see TALLY_COUNTERS. */
struct device_tally {
  struct acc_memory counters;
  int64_t copies; /* a power of two */
};

struct tiled_product {
  /* The caller sets these, and the refs. */
  struct scratch *scratch;
  salvo_type type;
  enum kernel_family family;
  int64_t edge, slices;
  struct mixing mixing;
  struct tiling tiling[DIMENSIONS];
  struct slice_start *starts; /* on the host: room for each slice, and for the end */
  struct tiled_operand {
    struct acc_memory refs;
    int64_t ref_count;
    struct acc_memory row_blocks; /* for A, unless the keys have lost their thresholds already */
    struct tile_arrays tiles;
    int64_t tile_count;
    struct acc_memory values; /* room for tiles_bytes(), which the caller sets later */
  } side[SIDES];

  struct tile_shape shape;
  struct group_arrays groups;
  int64_t group_count;
  struct acc_memory flag;
};

/* How tiles of this edge mix precisions. Only the FMA family does. */
struct mixing tiles_mixing(const struct settings *settings, const struct problem *problem,
                           enum kernel_family family, int64_t edge);

/* Finds the operands' tiles, and their norms. */
salvo_status tiles_index(struct tiled_product *product, struct error_budget budget);

/* C's blocks on the device. */
struct c_blocks {
  struct storage_arrays arrays;
  int64_t rows, blocks, elements;
};

/* Finds the groups of C's tiles: those that hold its blocks, or with NULL those that get a
 * product. */
salvo_status tiles_find_groups(struct tiled_product *product, const struct c_blocks *c);

static inline int64_t tiles_cell_count(const struct tiled_product *product) {
  return product->group_count * cells_per_group(product->shape);
}

/* Links the groups to C's blocks. With `skips_large`, the large blocks are left out. */
void tiles_locate(const struct tiled_product *product, const struct c_blocks *c, bool skips_large);

/* Counts the products of blocks that pass the filter. Given C's lines, it finds the blocks that get
 * any, among those that the half holds. Otherwise it counts for the blocks that were located. */
void tiles_survey(const struct tiled_product *product, struct device_tally tally,
                  const struct axis_lines *lines, struct half_rule stored);

/* The memory that the largest slice of a side's tiles needs, in all precisions. */
int64_t tiles_bytes(const struct tiled_product *product, int side);

/* Packs a slice's tiles, from the values that the refs' offsets count from. A comes first. */
void tiles_pack(const struct tiled_product *product, int side, int64_t slice,
                struct acc_memory from, salvo_scalar alpha);

/* Into how many layers a slice of this many spans is split, for a C with so many spans. */
int64_t count_layers(const struct settings *settings, int64_t row_spans, int64_t col_spans,
                     int64_t inner_spans);

/* Adds the product of the packed tiles to C. `partial` has room for a copy of C's values for each
 * layer but the first. */
void tiles_accumulate(const struct tiled_product *product, int64_t slice, const struct c_blocks *c,
                      int64_t layers, struct acc_memory partial);

/* Waits for the device, and adds its counts to `tally`. */
salvo_status tally_fetch(struct device *device, struct device_tally from, enum kernel_family family,
                         struct tally *tally);

#endif
