/* How a dimension's blocks are grouped into the rows or columns of tiles. The host and the devices
 * share this file, in the dialect of kernels/README.md.
 *
 * A line is a block row or a block column. A span is a run of neighbouring lines that together fit
 * a tile's edge. A line that is longer than the edge is cut into parts in several spans; any other
 * is one part. What lies outside a product's limit is in no part. */
#ifndef SALVO_ACC_TILING_H
#define SALVO_ACC_TILING_H

#include "base/positions.h"

enum {
  FRAGMENT = 8, /* a tile's edge is a multiple of this */
  LONGEST_EDGE = 32,
  LONGEST_COMPLEX_EDGE = 24,
  MOST_PARTS = 12,         /* in a span */
  WIDEST_GROUP = 4,        /* of tiles */
  END_SPANS = WIDEST_GROUP /* without parts, after the last, so that a group may run over the end */
};

struct line {
  int64_t first; /* its first element in the whole dimension */
  int32_t size, global_number;
  int32_t slice; /* no span holds lines of two slices */
  int32_t size_class;
};

struct part {
  int32_t line, span;
  int32_t within, size;     /* its first element in the line, and the line's size */
  int32_t weight;           /* in the flops; the first part also counts what a limit cuts off */
  uint8_t position, length; /* in the span */
  uint8_t size_class;
  uint8_t is_large; /* blocks with two such lines are left to BLAS */
  uint8_t is_first; /* of its line */
};

struct span {
  int32_t first_part, slice;
  uint8_t part_at[LONGEST_EDGE]; /* by position, counted from the first part */
};

struct tile_format {
  int64_t edge, most_parts;
};

struct tiling_rule {
  struct tile_format format;
  int64_t large_edge;
  struct limit limit;
};

/* The state between two lines. It starts as zeros. */
struct tiler {
  int64_t parts, spans; /* so far */
  int32_t free;         /* positions that the last span can still take */
  int32_t held;         /* its parts; 0 if it takes no more */
  int32_t slice, most_held;
};

/* NULL arrays are not written. */
DEVICE void tiler_add(struct tiler *tiler, struct tiling_rule rule, struct line line,
                      int64_t number, GLOBAL struct part *parts, GLOBAL struct span *spans) {
  if (overlap_of(rule.limit, line.first, line.size) == OUTSIDE) return;
  const int64_t begin = max64(rule.limit.begin - line.first, 0);
  const int64_t end = min64(rule.limit.end - line.first, line.size);
  const bool is_large = line.size >= rule.large_edge;
  if (is_large || line.slice != tiler->slice) tiler->held = 0;
  tiler->slice = line.slice;
  int64_t within = begin;
  do {
    const int32_t length = (int32_t)min64(end - within, rule.format.edge);
    if (tiler->held == 0 || tiler->held == rule.format.most_parts || length > tiler->free) {
      if (spans) spans[tiler->spans].first_part = (int32_t)tiler->parts;
      if (spans) spans[tiler->spans].slice = line.slice;
      tiler->spans++, tiler->held = 0, tiler->free = (int32_t)rule.format.edge;
    }
    const struct part part = {(int32_t)number,
                              (int32_t)(tiler->spans - 1),
                              (int32_t)within,
                              line.size,
                              length + (within == begin ? line.size - (int32_t)(end - begin) : 0),
                              (uint8_t)(rule.format.edge - tiler->free),
                              (uint8_t)length,
                              (uint8_t)line.size_class,
                              is_large,
                              within == begin};
    if (parts) parts[tiler->parts] = part;
    for (int i = 0; spans && i < length; i++)
      spans[part.span].part_at[part.position + i] = (uint8_t)tiler->held;
    tiler->parts++, tiler->held++, tiler->free -= length;
    tiler->most_held = (int32_t)max64(tiler->most_held, tiler->held);
    within += length;
  } while (within < end);
  if (is_large) tiler->held = 0;
}

/* Where an element lies in a tile of op(A) or of op(B) transposed, or in one of the two planes of a
 * complex one. A layer of 8 k comes after the other, and each holds its outer positions in turn. So
 * a warp reads a fragment as 32 adjacent pairs, and each lane gets its operands for two mma. */
DEVICE int packed_index(int edge, int outer, int k) {
  return (k / FRAGMENT * edge + outer) * FRAGMENT + k % FRAGMENT;
}

/* The tiles' edge is chosen from the distances between this many pairs of neighbouring blocks. */
enum { GAP_SAMPLES = 512, WIDEST_GAP = 255 };

/* The distance from a random block to the next in its row. Where a row ends, the columns mostly
 * fall. */
DEVICE uint8_t sample_gap(GLOBAL const int32_t *col, int64_t blocks, int64_t sample) {
  if (blocks < 2) return WIDEST_GAP;
  const uint64_t block = (random_bits(sample, 0) >> 8) % (uint64_t)(blocks - 1);
  const int64_t gap = (int64_t)col[block + 1] - col[block];
  return (uint8_t)(gap > 0 && gap < WIDEST_GAP ? gap : WIDEST_GAP);
}

#endif
