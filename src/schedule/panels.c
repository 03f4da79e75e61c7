#include "schedule/panels.h"

#include "base/tuning.h"
#include "matrix/route.h"

/* A holder's index is one message. For each of the holder's panels it has this header, the row
 * starts and the blocks, padded to a multiple of 8 bytes. */
struct panel_header {
  int64_t elements, longest_row;
};

enum { INDEX_BYTES, PANEL_ELEMENTS, SIZES };

struct builder {
  struct panel_set *set;
  int side;
  struct ring ring;
  const struct layout *layout;
  struct block_shapes shapes;
  struct scope *scope;
  /* The rows of all local panels are numbered consecutively, slice after slice. The sources are
   * grouped by that number.
   */
  int64_t *first_row; /* by slice */
  int64_t *row_start;
  /* The holders' messages, by seat in the ring. */
  char **index;
  int64_t *index_bytes;
  int64_t largest[SIZES]; /* on any rank */
};

static int64_t panel_rows(const struct builder *builder, int64_t slice) {
  const struct layout *layout = builder->layout;
  return builder->side == SIDE_A ? layout->axis[ROWS]->local_count
                                 : layout->slice_first[slice + 1] - layout->slice_first[slice];
}

static int64_t index_bytes(int64_t rows, int64_t blocks) {
  return round_up(SIZEOF(struct panel_header) + (rows + 1) * SIZEOF(uint32_t) +
                      blocks * SIZEOF(struct panel_block),
                  8);
}

/* ---- Bringing the blocks to their holders, in order ---- */

static salvo_status route_to_holders(const struct builder *builder, struct timers *timers) {
  const struct layout *layout = builder->layout;
  const int side = builder->side;
  const int32_t *line = layout->axis[outer_dimension(side)]->owner;
  struct ref_list *list = builder->set->sources;
  if (layout->comm->size == 1) return SALVO_SUCCESS;
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) {
    struct block_ref *ref = &list->refs[i];
    /* The key is the holder's rank. */
    ref->key = ring_rank(layout->grid, side, line[ref_outer(ref, side)],
                         holder_of(builder->ring, layout->slice[ref_inner(ref, side)]));
  }
  return refs_route(layout->comm, timers, SALVO_SUCCESS, list, builder->shapes);
}

static int32_t row_of(const struct builder *builder, const struct block_ref *ref) {
  const struct layout *layout = builder->layout;
  const int32_t k = ref_inner(ref, builder->side);
  const int32_t row =
      builder->side == SIDE_A ? layout->axis[ROWS]->local[ref->row] : layout->position[k];
  return (int32_t)builder->first_row[layout->slice[k]] + row;
}

static salvo_status group_sources(struct builder *builder) {
  const int64_t slices = builder->layout->slices;
  struct ref_list *list = builder->set->sources;
  builder->first_row = SCOPE_NEW(builder->scope, int64_t, slices);
  TRY(builder->scope->status);
  int64_t rows = 0;
  for (int64_t slice = builder->ring.seat; slice < slices; slice += builder->ring.size) {
    builder->first_row[slice] = rows;
    rows += panel_rows(builder, slice);
  }
  if (rows > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "a rank's panels have %" PRId64 " rows; the limit is %d",
                rows, INT32_MAX);
  builder->row_start = SCOPE_NEW(builder->scope, int64_t, rows + 1);
  TRY(builder->scope->status);

#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = row_of(builder, &list->refs[i]);
  return refs_group(list, rows, builder->row_start);
}

/* ---- Writing the local panels' index ---- */

struct panel_writer {
  const struct builder *builder;
  const struct block_ref *sources;
  struct panel_block *blocks;
};

/* The order that `struct panel` asks for. Rare sizes of k come last, as they share one class. */
static void set_order(const void *state, struct block_ref *refs, int64_t count) {
  const struct builder *builder = ((const struct panel_writer *)state)->builder;
  const struct axis *inner = builder->layout->axis[INNER];
  for (struct block_ref *ref = refs; ref < refs + count; ref++)
    ref->key = builder->side == SIDE_B                    ? -ref->log_norm
               : inner->size_class[ref->col] < RARE_SIZES ? inner->size_class[ref->col] - RARE_SIZES
                                                          : inner->size[ref->col];
}

/* Each offset first holds its block's elements. */
static void write_row(const void *state, const struct block_ref *refs, int64_t count) {
  const struct panel_writer *writer = state;
  const struct builder *builder = writer->builder;
  const struct layout *layout = builder->layout;
  const int32_t *column = builder->side == SIDE_A ? layout->position : layout->axis[COLS]->local;
  const int32_t *heights = builder->shapes.rows, *widths = builder->shapes.cols;
  struct panel_block *block = writer->blocks + (refs - writer->sources);
  for (const struct block_ref *ref = refs; ref < refs + count; ref++)
    *block++ = (struct panel_block){column[ref->col], full_log_norm(ref->log_norm),
                                    (uint32_t)heights[ref->row] * (uint32_t)widths[ref->col]};
}

/* Returns the panel's elements. */
static int64_t sum_offsets(struct panel_block *blocks, int64_t count) {
  int64_t elements = 0;
  for (int64_t i = 0; i < count; i++) {
    const uint32_t size = blocks[i].offset;
    blocks[i].offset = (uint32_t)elements;
    elements += size;
  }
  return elements;
}

static salvo_status write_panel(const struct builder *builder, int64_t slice, char *index) {
  const int64_t rows = panel_rows(builder, slice);
  const int64_t *start = builder->row_start + builder->first_row[slice];
  const int64_t count = start[rows] - start[0];
  struct block_ref *refs = builder->set->sources->refs + start[0];
  struct panel_header *header = (void *)index;
  uint32_t *row_start = (void *)(header + 1);
  struct panel_block *blocks = (void *)(row_start + rows + 1);
  const struct panel_writer writer = {builder, refs, blocks};
  TRY(refs_sort_each(builder->set->sources, rows, start,
                     (struct group_visitor){set_order, write_row, &writer}));
  *header = (struct panel_header){.elements = sum_offsets(blocks, count)};
  if (header->elements > UINT32_MAX || count > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "a panel has %" PRId64 " elements in %" PRId64 " blocks; the limit for each is %u",
                header->elements, count, UINT32_MAX);
  for (int64_t row = 0; row <= rows; row++) {
    row_start[row] = (uint32_t)(start[row] - start[0]);
    if (row > 0) header->longest_row = max64(header->longest_row, start[row] - start[row - 1]);
  }
  zero_bytes(blocks + count, index + index_bytes(rows, count) - (char *)(blocks + count));
  builder->set->panels[slice] = (struct panel){.is_local = true, .sources = refs};
  return SALVO_SUCCESS;
}

static int64_t local_index_bytes(const struct builder *builder, int64_t slice) {
  const int64_t *start = builder->row_start + builder->first_row[slice];
  const int64_t rows = panel_rows(builder, slice);
  return index_bytes(rows, start[rows] - start[0]);
}

static salvo_status write_local_index(struct builder *builder) {
  const struct ring ring = builder->ring;
  const int64_t slices = builder->layout->slices;
  TRY(group_sources(builder));
  int64_t bytes = 0;
  for (int64_t slice = ring.seat; slice < slices; slice += ring.size)
    bytes += local_index_bytes(builder, slice);
  builder->set->panels = SCOPE_ZEROED(builder->scope, struct panel, slices);
  builder->index_bytes = SCOPE_ZEROED(builder->scope, int64_t, ring.size);
  builder->index = SCOPE_ZEROED(builder->scope, char *, ring.size);
  char *index = SCOPE_NEW(builder->scope, char, bytes);
  TRY(builder->scope->status);
  builder->largest[INDEX_BYTES] = builder->index_bytes[ring.seat] = bytes;
  builder->index[ring.seat] = index;
  for (int64_t slice = ring.seat; slice < slices; slice += ring.size) {
    TRY(write_panel(builder, slice, index));
    builder->largest[PANEL_ELEMENTS] =
        max64(builder->largest[PANEL_ELEMENTS], ((const struct panel_header *)index)->elements);
    index += local_index_bytes(builder, slice);
  }
  return SALVO_SUCCESS;
}

/* ---- Sharing it with the ring ---- */

/* Buffers are sized by what a peer's index says, so a garbled one must not pass. */
static salvo_status check_index(const struct builder *builder, int seat) {
  const int peer = ring_peer(builder->layout, builder->side, seat);
  const int64_t bytes = builder->index_bytes[seat];
  for (int64_t slice = seat, at = 0; slice < builder->layout->slices; slice += builder->ring.size) {
    const int64_t rows = panel_rows(builder, slice);
    TRY(comm_check_size(at + index_bytes(rows, 0), bytes, "bytes of index", peer));
    const struct panel_header *header = (const void *)(builder->index[seat] + at);
    const int64_t blocks = ((const uint32_t *)(header + 1))[rows];
    at += index_bytes(rows, blocks);
    TRY(comm_check_size(at, bytes, "bytes of index", peer));
    TRY(comm_check_size(header->elements, builder->largest[PANEL_ELEMENTS], "elements", peer));
    TRY(comm_check_size(header->longest_row, blocks, "blocks in a row", peer));
  }
  return SALVO_SUCCESS;
}

static salvo_status share_index(const struct builder *builder) {
  const struct ring ring = builder->ring;
  struct comm *comm = builder->layout->comm;
  int64_t *bytes = builder->index_bytes;
  for (int seat = 0; seat < ring.size; seat++) {
    if (seat == ring.seat) continue;
    const int peer = ring_peer(builder->layout, builder->side, seat);
    comm_receive(comm, peer, &bytes[seat], sizeof bytes[seat]);
    comm_send(comm, peer, &bytes[ring.seat], sizeof bytes[seat]);
  }
  salvo_status status = comm_wait(comm);
  for (int seat = 0; status == SALVO_SUCCESS && seat < ring.size; seat++) {
    if (seat == ring.seat) continue;
    status = comm_check_size(bytes[seat], builder->largest[INDEX_BYTES], "bytes of index",
                             ring_peer(builder->layout, builder->side, seat));
    if (status == SALVO_SUCCESS)
      builder->index[seat] = SCOPE_NEW(builder->scope, char, bytes[seat]);
  }
  TRY(comm_agree(comm, status == SALVO_SUCCESS ? builder->scope->status : status));

  for (int seat = 0; seat < ring.size; seat++) {
    if (seat == ring.seat) continue;
    const int peer = ring_peer(builder->layout, builder->side, seat);
    comm_receive(comm, peer, builder->index[seat], bytes[seat]);
    comm_send(comm, peer, builder->index[ring.seat], bytes[ring.seat]);
  }
  status = comm_wait(comm);
  for (int seat = 0; status == SALVO_SUCCESS && seat < ring.size; seat++)
    status = check_index(builder, seat);
  return comm_agree(comm, status);
}

/* Points the panels of one holder into its message. */
static void read_index(const struct builder *builder, int seat) {
  char *index = builder->index[seat];
  for (int64_t slice = seat; slice < builder->layout->slices; slice += builder->ring.size) {
    const struct panel_header *header = (void *)index;
    struct panel *panel = &builder->set->panels[slice];
    panel->rows = panel_rows(builder, slice);
    panel->elements = header->elements;
    panel->row_start = (void *)(index + sizeof *header);
    panel->blocks = (void *)(panel->row_start + panel->rows + 1);
    panel_set_count(builder->set, panel, header->longest_row);
    index += index_bytes(panel->rows, panel_block_count(panel));
  }
}

salvo_status panels_build(struct panel_set *set, int side, const struct layout *layout,
                          const struct schedule_input *input, struct scope *scope) {
  *set = (struct panel_set){.sources = input->refs[side]};
  struct builder builder = {.set = set,
                            .side = side,
                            .ring = layout->ring[side],
                            .layout = layout,
                            .shapes = {layout->axis[operand_dimension(side, ROWS)]->size,
                                       layout->axis[operand_dimension(side, COLS)]->size,
                                       input->problem->type},
                            .scope = scope};
  TRY(route_to_holders(&builder, input->timers));
  TRY(comm_agree_on_largest(layout->comm, write_local_index(&builder), builder.largest, SIZES));
  if (builder.ring.size > 1) TRY(share_index(&builder));
  for (int seat = 0; seat < builder.ring.size; seat++) read_index(&builder, seat);
  return SALVO_SUCCESS;
}
