/* The kernels, and what each takes. The host and the devices share this file, in the dialect of
 * kernels/README.md.
 *
 * A kernel does `count` independent items, in any order. Its arguments are arrays, then the count,
 * and then numbers of eight bytes. An array that is marked as optional may be NULL. */
#ifndef SALVO_ACC_ARGUMENTS_H
#define SALVO_ACC_ARGUMENTS_H

#include "base/precision.h"
#include "tiling.h"

// clang-format off
/* Those that are compiled once, and those that are compiled for each type. */
#define INDEX_KERNELS(X) \
  X(fill) X(copy) X(scan_up) X(scan_down) X(draw) X(reduce_results) \
  X(size_set) X(order_set) X(list_set) \
  X(mark_blocks) X(mark_diagonal) X(count_diagonal) X(choose_kept) X(gather_kept) X(index_kept) \
  X(tile_lines) X(sample_gaps) X(log_norms) X(list_refs) X(mark_tiles) X(fill_cells) X(find_slices) \
  X(mark_products) X(mark_groups) X(order_groups) X(survey) X(add_tallies) X(mark_cells) X(locate)
#define VALUE_KERNELS(X) \
  X(axpys) X(axpy_array) X(add_layers) X(combine) X(update_diagonal) X(matvec) \
  X(reduce_chains) X(reduce_blocks) X(reduce_diagonal) X(reduce_runs) X(pack) X(multiply)
// clang-format on

enum { MOST_ARRAYS = 36, MOST_WORDS = 60 }; /* in any kernel's arguments */

/* ---- Plain arrays ---- */

struct fill_arguments {
  ARRAY(int32_t) to;
  int64_t count, word;
};

struct copy_arguments {
  ARRAY(int32_t) to;
  ARRAY(const int32_t) from;
  int64_t count;
};

/* Two counts that are summed side by side. */
struct prefix {
  int64_t first, second;
};

enum { SCAN_FAN_IN = 32 };

/* An item is a run of SCAN_FAN_IN entries. The way up sums each run into the next level. The way
 * down turns the run into exclusive prefix sums, which start from the next level's, if there is
 * one. */
struct scan_up_arguments {
  ARRAY(struct prefix) level;
  ARRAY(struct prefix) next;
  int64_t count, length;
};
#define scan_down_arguments scan_up_arguments

struct draw_arguments {
  ARRAY(double) to;
  int64_t count, seed;
};

/* An item is a node of the tree. The optional `value` receives the root's reduction_value(). */
struct reduce_results_arguments {
  ARRAY(const struct reduction_result) results;
  ARRAY(struct reduction_result) nodes;
  ARRAY(double) value;
  int64_t count, length, kind;
};

/* ---- Sets: for each row, some columns. kernels/sets.h explains them. ---- */

enum { SET_WORD_BITS = 32 };

struct set_row {
  int32_t additions, highest, lowest_from_end;
};

struct set_slot {
  int32_t key; /* the word's number plus 1, or 0 while the slot is free */
  uint32_t bits;
  int32_t place; /* among its row's words, in ascending order */
};

/* Without slots, additions are only counted. */
struct set_arrays {
  ARRAY(struct set_row) rows;
  ARRAY(struct prefix) starts; /* of each row's slots */
  ARRAY(struct set_slot) slots;
};

struct size_set_arguments {
  struct set_arrays set;
  int64_t count, rows;
};

/* A sum's first count holds words in its upper half, and members in its lower. The second counts
 * the blocks' elements, or the members again if there are no lines. */
struct order_set_arguments {
  struct set_arrays set;
  ARRAY(struct prefix) sums;
  ARRAY(const struct line) row_lines;
  ARRAY(const struct line) col_lines;
  int64_t count, rows;
};

/* Up to 32 neighbouring members of a row. */
struct word {
  int32_t number;
  uint32_t bits;
  int32_t first; /* member */
};

/* A set in compressed rows. All but the first two are optional. */
struct list_arrays {
  ARRAY(int64_t) row_start;
  ARRAY(int32_t) col;
  ARRAY(int32_t) row;
  ARRAY(int32_t) word_start;
  ARRAY(struct word) words;
};

struct list_set_arguments {
  struct set_arrays set;
  ARRAY(const struct prefix) sums;
  ARRAY(const struct line) row_lines;
  ARRAY(const struct line) col_lines;
  struct list_arrays list;
  ARRAY(int64_t) offset; /* given with the lines */
  int64_t count, rows;
};

/* ---- Storages, as in storage/storage.h. One without blocks is all NULL. ---- */

struct storage_arrays {
  ARRAY(int64_t) row_start;
  ARRAY(int32_t) col;
  ARRAY(int64_t) offset;
  ARRAY(char) values;
};

struct axis_lines {
  ARRAY(const struct line) rows;
  ARRAY(const struct line) cols;
};

/* Each stored block is taken in `form`. Unless `mirror_form` is 0, it also has an image. */
struct listing_rule {
  int64_t form, mirror_form, mirrors_diagonal;
};

/* Which positions a storage holds. */
struct half_rule {
  int64_t is_symmetric, tile_shift;
};

/* Adds the listed blocks that the half holds. With `skips_inside`, it leaves out those that lie
 * wholly within both limits. */
struct mark_blocks_arguments {
  struct set_arrays set;
  struct storage_arrays from, other;
  struct axis_lines lines; /* of the set */
  int64_t count, from_rows;
  struct listing_rule listing;
  struct half_rule stored;
  int64_t skips_inside, intersects; /* the second leaves out those that `other` lacks */
  struct limit row_limit, col_limit;
};

struct mark_diagonal_arguments {
  struct set_arrays set;
  struct axis_lines lines;
  int64_t count, cols;
};

/* For each row, the blocks and the elements on the diagonal. */
struct count_diagonal_arguments {
  struct storage_arrays x;
  struct axis_lines lines;
  ARRAY(struct reduction_result) results;
  int64_t count;
};
#define reduce_diagonal_arguments count_diagonal_arguments

/* For each block, and once more for the end: the blocks and the elements that stay. */
struct choose_kept_arguments {
  struct storage_arrays x;
  ARRAY(const struct reduction_result) norms;
  ARRAY(struct prefix) kept;
  int64_t count;
  double eps;
};

/* Copies the values that stay to a buffer, as far as their new places lie in a window. */
struct gather_kept_arguments {
  struct storage_arrays x;
  ARRAY(const struct prefix) kept;
  ARRAY(int32_t) buffer;
  int64_t count, team, words_each;
  struct limit window; /* in words */
};

struct index_kept_arguments {
  struct storage_arrays x, to;
  ARRAY(const struct prefix) kept;
  int64_t count, rows, blocks;
};

/* ---- Element-wise work. A team of items shares each block. ---- */

struct factor {
  double re, im;
};

/* No axpy writes what another reads or writes. */
struct axpys_arguments {
  ARRAY(const struct axpy) axpys;
  ARRAY(char) to;
  ARRAY(const char) from;
  int64_t count, team;
  struct factor scale;
};

/* The optional `by` is a further real factor, or with `divides` a divisor. */
struct axpy_array_arguments {
  ARRAY(char) to;
  ARRAY(const char) from;
  ARRAY(const double) by;
  int64_t count, action, divides;
  struct factor scale;
};

/* Adds arrays of `count` reals, which lie one after the other, in order. */
struct add_layers_arguments {
  ARRAY(char) to;
  ARRAY(const char) from;
  int64_t count, layers;
};

/* to = beta old + alpha (the listed blocks of `from`), for the blocks of `to`, which may be `old`.
 * With beta 0, `old` is read only outside the limits, where it is copied as it is. */
struct combine_arguments {
  struct storage_arrays to, old, from;
  struct axis_lines lines;
  int64_t count, team, rows, action; /* AXPY_ADD, or AXPY_MULTIPLY in its place */
  struct factor alpha, beta;
  struct listing_rule listing;
  struct limit row_limit, col_limit;
};

/* AXPY_SHIFT or AXPY_SYMMETRIZE, on each row's diagonal block. */
struct update_diagonal_arguments {
  struct storage_arrays x;
  struct axis_lines lines;
  int64_t count, team, action, form;
  struct factor scale;
};

/* Each row's blocks are dealt to this many partial sums in turn, which are then added in order. */
enum { MATVEC_SHARES = 8 };

struct matvec_arguments {
  struct storage_arrays a;
  struct axis_lines lines;
  ARRAY(const int32_t) starts; /* optional; as in struct matvec */
  ARRAY(const char) x;
  ARRAY(char) shares; /* vectors of `length` elements */
  int64_t count, team, length, rows;
};

/* The norm of each block of x, or its dot product with y's. Given `chains`, each chain of each
 * segment has been reduced into that before. Unless the mirror form is 0, a block off the diagonal
 * counts for its image too. */
struct reduce_blocks_arguments {
  struct storage_arrays x, y;
  struct axis_lines lines;
  ARRAY(struct reduction_result) chains;
  ARRAY(struct reduction_result) results;
  int64_t count, rows, blocks, kind, mirror_form, finds_scale;
};
#define reduce_chains_arguments reduce_blocks_arguments

struct reduce_runs_arguments {
  ARRAY(const char) x;
  ARRAY(const char) y;
  ARRAY(struct reduction_result) results;
  int64_t count, length, kind;
};

/* ---- Tiles. kernels/symbolic.h explains their indices. ---- */

struct tiling_arrays {
  ARRAY(int32_t) first_part; /* by line, and then the total */
  ARRAY(struct part) parts;
  ARRAY(struct span) spans;
};

/* An item takes up `run` lines, from the state in which the host found itself there. */
struct tile_lines_arguments {
  ARRAY(const struct line) lines;
  ARRAY(const struct tiler) states;
  struct tiling_arrays tiling;
  int64_t count, run, length;
  struct tiling_rule rule;
};

struct sample_gaps_arguments {
  ARRAY(const int32_t) col;
  ARRAY(uint8_t) gaps;
  int64_t count, blocks;
};

struct log_norms_arguments {
  ARRAY(const struct reduction_result) norms;
  ARRAY(int16_t) to;
  int64_t count;
};

/* In an operand's refs, the row is the outer line and the column the inner one, so B is transposed.
 * The key is the full log-norm. A ref at HOME_NOWHERE takes no part. */
struct list_refs_arguments {
  struct storage_arrays from;
  ARRAY(const struct reduction_result) norms; /* optional */
  struct tiling_arrays outer, inner;
  ARRAY(struct block_ref) refs;
  ARRAY(int32_t) row_blocks; /* optional; counts the refs of each outer line */
  int64_t count, from_rows, element_bytes;
  struct listing_rule listing;
};

/* Where a part of an outer line meets a part of an inner one. */
struct cell {
  int32_t log_norm; /* for A, less its row's threshold */
  int32_t ref;      /* negative without a block */
};

struct tile_arrays {
  struct list_arrays list;
  ARRAY(int32_t) log_norm; /* the largest of each tile's cells */
  ARRAY(struct cell) cells;
};

struct tile_shape {
  int64_t edge;
  int64_t parts[SIDES], inner_parts; /* the most in a span of C's rows, of its columns, and of k */
  int64_t group_shift;               /* a group has 2 to this power of tiles along each edge */
  int64_t group_rows, slices;
};

struct mark_tiles_arguments {
  struct set_arrays set;
  ARRAY(const struct block_ref) refs;
  struct tiling_arrays outer, inner;
  int64_t count, side;
  struct tile_shape shape;
};

/* With `row_blocks`, the rows' thresholds are still to be taken from the keys. */
struct fill_cells_arguments {
  struct tile_arrays tiles;
  ARRAY(const struct block_ref) refs;
  struct tiling_arrays outer, inner;
  ARRAY(const int32_t) row_blocks;
  int64_t count, side;
  struct tile_shape shape;
  struct error_budget budget;
};

/* For each slice, and once more for the end: its first span, and its first tile of each side. */
struct slice_start {
  int64_t span, tile[SIDES];
};

struct find_slices_arguments {
  ARRAY(const int64_t) a_row_start;
  ARRAY(const int64_t) b_row_start;
  ARRAY(const struct span) spans;
  ARRAY(struct slice_start) starts;
  int64_t count, inner_spans, group_rows;
};

struct mark_products_arguments {
  struct set_arrays set;
  struct tile_arrays a, b;
  int64_t count;
  struct tile_shape shape;
};

struct mark_groups_arguments {
  struct set_arrays set;
  struct storage_arrays c;
  struct tiling_arrays rows, cols;
  int64_t count, c_rows, group_shift;
};

/* Groups run down bands of this many rows, so that those which run at once share their operands in
 * the cache. */
enum { BAND_ROWS = 16 };

struct order_groups_arguments {
  struct list_arrays groups;
  ARRAY(int32_t) order;
  int64_t count, rows;
};

/* C's groups of tiles, and for each of their cells the number of C's block, or -1. */
struct group_arrays {
  ARRAY(const int32_t) row;
  ARRAY(const int32_t) col;
  ARRAY(int32_t) cells;
  ARRAY(const int32_t) order; /* in which to multiply them */
  struct tiling_arrays rows, cols;
};

/* A tally has the products by the classes of m, k and n, and then the multiply-adds: in tiles, in
 * large blocks, and those of the tiles' that run in single precision. Each counter is two words,
 * the lower first, as OpenCL has no wider atomics. */
enum {
  TALLY_OF_TILES = SIZE_CLASSES * SIZE_CLASSES * SIZE_CLASSES,
  TALLY_OF_LARGE,
  TALLY_IN_SINGLE,
  TALLY_COUNTERS
};

/* Counts the products that the filter passes. With `finds_pattern`, it sets the cells that have any
 * to 0, and all others to -1. Otherwise it counts for the cells that have a block. */
struct survey_arguments {
  struct group_arrays groups;
  struct tile_arrays a, b;
  struct tiling_arrays inner;
  struct axis_lines lines; /* for a symmetric half */
  ARRAY(uint32_t) tallies;
  int64_t count, copies, finds_pattern;
  struct tile_shape shape;
  struct half_rule stored;
  struct mixing mixing;
};

/* Adds all copies of a tally to the first. */
struct add_tallies_arguments {
  ARRAY(int64_t) tallies;
  int64_t count, copies;
};

/* An item is a row of a group's cells. Its lines are adjacent and few, so it adds to at most two
 * words. */
enum { WORDS_PER_CELL_ROW = 2 };

struct mark_cells_arguments {
  struct set_arrays set;
  struct group_arrays groups;
  int64_t count;
  struct tile_shape shape;
};

struct locate_arguments {
  struct group_arrays groups;
  struct storage_arrays c;
  int64_t count, skips_large;
  struct tile_shape shape;
};

/* Packs the tiles from `first` on, with alpha times the refs' values. It raises the flag if any of
 * those is not finite. The optional `singles` gets the tiles that have a scale again, as floats. */
struct pack_arguments {
  struct tile_arrays tiles;
  ARRAY(const struct block_ref) refs;
  struct tiling_arrays outer, inner;
  ARRAY(const char) from;
  ARRAY(char) to;
  ARRAY(float) singles;
  ARRAY(int32_t) flag;
  int64_t count, side, first;
  struct tile_shape shape;
  struct factor alpha;
  struct mixing mixing;
};

enum { PATCH = 4 }; /* the edge of what one item of the FMA kernel computes */

/* Adds the products of one slice to C. Its spans are shared out among `layers`, of which the first
 * adds to C, and each other to an array like C's values in `partial`. The items share the patches
 * out among themselves. */
struct multiply_arguments {
  struct group_arrays groups;
  struct tile_arrays a, b;
  struct tiling_arrays inner;
  ARRAY(const char) a_values;
  ARRAY(const char) b_values;
  ARRAY(const float) a_singles;
  ARRAY(const float) b_singles;
  ARRAY(const int64_t) c_offset;
  ARRAY(char) c_values;
  ARRAY(char) partial;
  ARRAY(const int32_t) flag;
  int64_t count, group_count, layers, c_elements;
  int64_t first_patch, end_patch;
  int64_t needs_flag; /* the tensor cores have done the work, unless the flag is raised */
  int64_t slice, end_span;
  struct slice_start start;
  struct tile_shape shape;
  struct mixing mixing; /* the tensor cores take none */
};

/* The first span of a layer. */
DEVICE int64_t layer_start(int64_t begin, int64_t end, int64_t layers, int64_t layer) {
  return begin + (end - begin) * layer / layers;
}

/* A span's place in its group. */
DEVICE int in_group(struct tile_shape shape, int64_t span) {
  return (int)(span & ((1 << shape.group_shift) - 1));
}

DEVICE int64_t patches_per_group(struct tile_shape shape) {
  return (shape.edge / PATCH * (shape.edge / PATCH)) << 2 * shape.group_shift;
}

DEVICE int64_t outer_parts(struct tile_shape shape, int64_t side) {
  return side == SIDE_A ? shape.parts[SIDE_A] : shape.parts[SIDE_B];
}

/* Where the cells of an outer part of a tile start. They go by inner part. */
DEVICE int64_t cell_row(struct tile_shape shape, int64_t side, int64_t tile, int outer_index) {
  return (tile * outer_parts(shape, side) + outer_index) * shape.inner_parts;
}

DEVICE int64_t cells_per_group(struct tile_shape shape) {
  return (shape.parts[SIDE_A] * shape.parts[SIDE_B]) << 2 * shape.group_shift;
}

#endif
