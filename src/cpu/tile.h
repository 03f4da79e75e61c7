/* The contract of salvo's own kernels.
 *
 * A tile kernel holds part of a C block in registers, adds a list of products to it, and writes it
 * once. A sweep kernel holds part of an A block instead (see sweep.h). Both add to an element in
 * the order of k.
 *
 * Vectors run down the columns. Where the rows do not fill a whole number of vectors, the last
 * vector overlaps the one before it, so no kernel needs masks or padding, and none reads or writes
 * outside a block. Blocks shorter than a vector get narrower vectors. */
#ifndef SALVO_CPU_TILE_H
#define SALVO_CPU_TILE_H

#include "base/util.h"
#include "cpu/packed.h"
#include "cpu/sweep.h"

enum {
  TILE_VECTORS = 4, /* at most, in a column */
  COMPLEX_TILE_VECTORS = 3,
  TILE_COLUMNS = 8,    /* at most */
  SWEEP_VECTORS = 2,   /* at most, in a column */
  SWEEP_DEPTH = 13,    /* real columns of A, at most */
  PACKED_COLUMNS = 14, /* at most */
  MOST_DOT_EDGE = 5,
  UNROLLED_SWEEP_DEPTH = 6,
  TILE_WIDTHS = 5, /* vectors of 4, 8, 16, 32 and 64 bytes */
  NARROWEST_VECTOR = 4
};

/* Distances are in bytes. */
struct tile_job {
  const char *loaded;    /* A's panel, read as vectors, advanced to the tile's first row */
  const char *broadcast; /* B's, read one element at a time */
  int64_t loaded_step, broadcast_step; /* from one k to the next */
  /* The broadcast columns lie this far apart, or if that is 0, one right after the other. */
  int64_t column_step;
  int64_t first_column;
  char *c;
  int64_t c_step;      /* from one column to the next */
  int64_t last_vector; /* where in a column it starts */
  const struct product *products;
  int64_t count;
  bool overwrite;

  /* With each k, a kernel prefetches PREFETCH_STRIDE broadcast steps of one later block: the one at
   * this side's offset in the product `lookahead` places on. Tiles take different stretches. */
  struct tile_prefetch {
    const char *panel;
    int side;
    int64_t lookahead, stretch;
  } prefetch;
};

/* The largest factor that x86 applies to an index for free, and no more than a cache line. */
#define PREFETCH_STRIDE(element) ((element) > 8 ? 4 : 8)

typedef void (*tile_kernel)(const struct tile_job *job);

/* A tile of a real C as dot products, of a row-major A's rows with a column-major B's columns. Each
 * lane has a sum of its own, so these alone do not add in the order of k. */
struct dots_job {
  const void *a, *b; /* the panels */
  int64_t first_row, first_column;
  void *c;
  int64_t c_rows;
  const struct product *products;
  int64_t count;
  bool overwrite;
};

typedef void (*dots_kernel)(const struct dots_job *job);

struct sweep_job {
  const struct sweep *sweep;
  const char *a, *b; /* the sweep's, advanced to the piece's first row and first k */
  int64_t top;       /* that row's place in a column of C */
  int64_t element;
  int64_t b_step, column_step; /* from one column to the next: in B, and in A and C */
  int64_t last_vector;
};

/* Returns where the run ended. */
typedef const struct panel_block *(*sweep_kernel)(const struct sweep_job *job);

/* A tile of C from packed blocks (see packed.h). Distances are in bytes. */
struct packed_job {
  const char *a, *b; /* the panels; B's is advanced to the tile's first column */
  int64_t above;     /* what the bands above the tile hold of each step of A */
  int64_t b_step;
  char *c;
  int64_t c_step, last_lanes; /* of the last vector, those that C has */
  const struct product *products, *end;
  int64_t most_steps; /* it stops before exceeding these, but takes one product */
  int64_t lookahead;  /* to the product whose B it prefetches */
  double unit;
  bool overwrite;
};

/* Returns the first product that it has not taken. */
typedef const struct product *(*packed_kernel)(const struct packed_job *job);

/* The kernels for one precision and vector width. The narrower widths serve only blocks too short
 * for the next one, so they have at most two vectors. */
struct tile_shapes {
  tile_kernel tile[2][TILE_VECTORS][TILE_COLUMNS]; /* real, then complex */
  sweep_kernel sweep[SWEEP_VECTORS][SWEEP_DEPTH];
};

/* All kernels for one instruction set, for floats and then for doubles. */
struct tile_set {
  int widths;                /* how many of the TILE_WIDTHS it has */
  int columns[TILE_VECTORS]; /* the most that fit the registers, by vectors in a column */
  int depths[SWEEP_VECTORS]; /* likewise */
  const struct tile_shapes *shapes[2][TILE_WIDTHS];
  tile_kernel dot[2]; /* for a real block of one element, with vectors along k */
  int dot_edge;       /* the most rows and columns in the tiles of `dots` */
  const dots_kernel (*dots[2])[MOST_DOT_EDGE];

  int lane_shift; /* the logarithm of the lanes in the widest vector */
  int packed_columns[TILE_VECTORS];
  packed_kernel packed[PRECISIONS][TILE_VECTORS][PACKED_COLUMNS];
};

extern const struct tile_set tiles_portable, tiles_avx2, tiles_avx512;

/* The widest vector that is no longer than a column, and how many of it cover the column. */
struct vector_choice {
  int width;
  int64_t bytes, count;
};

static inline struct vector_choice choose_vectors(const struct tile_set *tiles,
                                                  int64_t column_bytes) {
  const int fits = 63 - __builtin_clzll((uint64_t)column_bytes / NARROWEST_VECTOR);
  const int width = fits < tiles->widths ? fits : tiles->widths - 1;
  const int64_t bytes = NARROWEST_VECTOR << width;
  return (struct vector_choice){width, bytes,
                                (column_bytes + bytes - 1) / NARROWEST_VECTOR >> width};
}

/* A total, split into the fewest parts of at most `most`, which differ by at most one. */
struct split {
  int parts, smaller, larger_parts;
};

static inline struct split split_evenly(int64_t total, int most) {
  if (total <= most) return (struct split){1, (int)total, 0};
  const uint32_t parts = ((uint32_t)total + (uint32_t)most - 1) / (uint32_t)most;
  return (struct split){(int)parts, (int)((uint32_t)total / parts), (int)((uint32_t)total % parts)};
}

static inline int part_size(struct split split, int part) {
  return split.smaller + (part < split.larger_parts);
}

/* The vectors in each band of a packed block of A that is so many reals high. With 16 registers,
 * the tallest tile has no room for its column. */
static inline struct split packed_bands(const struct tile_set *tiles, int64_t height) {
  return split_evenly(((height - 1) >> tiles->lane_shift) + 1,
                      TILE_VECTORS - !tiles->packed_columns[TILE_VECTORS - 1]);
}

#endif
