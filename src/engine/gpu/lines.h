/* A dimension's lines and their tiling, as acc/tiling.h describes them, on the device and on the
 * host. */
#ifndef SALVO_ENGINE_GPU_LINES_H
#define SALVO_ENGINE_GPU_LINES_H

#include "engine/engine.h"

/* Some blocks of an extent, in some order, and cut into slices. */
struct line_list {
  const struct extent *extent;
  int64_t count;
  const int32_t *global;
  int64_t slices;
  const int64_t *slice_first; /* may be NULL for one slice */
  uint64_t key;
};

/* This rank's blocks. */
struct line_list local_lines(const struct extent *extent);

/* A workload's summed index. */
struct line_list sliced_lines(const struct extent *extent, const struct workload *load);

/* Finds the device's tables of this rank's rows and columns, or makes them. */
salvo_status device_axis_lines(struct device *device, const struct extent extent[AXES],
                               struct axis_lines *lines);

struct tiling {
  struct tiling_arrays arrays;
  int64_t spans, most_parts;
  bool cuts_lines; /* a line may have several parts */
};

/* Finds the device's table, or has the device make it. */
salvo_status device_tiling(struct device *device, const struct line_list *lines,
                           struct tile_format format, int64_t large_edge, struct tiling *tiling);

struct host_tiling {
  int32_t *first_part;
  struct part *parts;
  struct span *spans; /* and one more, for the end */
  struct tiler totals;
};

/* The same tiling on the host, with no line taken as large. */
salvo_status host_tiling(const struct line_list *lines, struct tile_format format,
                         struct scope *scope, struct host_tiling *tiling);

/* About how many lines a span holds. It is below 1 where lines are cut. */
double lines_per_span(const struct line_list *lines, struct tile_format format);

#endif
