/* Builds the indices of an operand's panels, and shares them round its ring. */
#include "multiply/panels.h"

#include "base/tuning.h"
#include "multiply/filter.h"
#include "multiply/sources.h"

/* A holder's index is one message. For each of its panels it has this, the row starts, and the
 * blocks, padded to a multiple of 8 bytes. */
struct panel_header {
  int64_t elements, longest_row;
};

enum { INDEX_BYTES, PANEL_ELEMENTS, SIZES };

struct builder {
  struct operand *operand;
  const struct request *request;
  const struct slices *slices;
  struct scope *scope;
  int64_t *first_group; /* by slice, for those held here; each panel row is a group of sources */
  int64_t *group_start;
  int64_t *index_bytes; /* these two by place in the ring */
  char **index;
  int64_t largest[SIZES]; /* on any rank */
};

static int64_t panel_rows(const struct builder *builder, int64_t slice) {
  return builder->operand->side == SIDE_A ? builder->request->outer[ROWS].local_count
                                          : slice_length(builder->slices, slice);
}

static int64_t index_bytes(int64_t rows, int64_t blocks) {
  return round_up(SIZEOF(struct panel_header) + (rows + 1) * SIZEOF(uint32_t) +
                      blocks * SIZEOF(struct panel_block),
                  8);
}

static int32_t group_of(const struct builder *builder, const struct block_ref *ref) {
  const int side = builder->operand->side;
  const int32_t k = source_inner(ref, side);
  const int32_t row =
      side == SIDE_A ? builder->request->outer[ROWS].local[ref->row] : builder->slices->position[k];
  return (int32_t)builder->first_group[builder->slices->slice[k]] + row;
}

/* Orders a panel row as panels.h says. Rare sizes of k come last, as statistics count them as
 * one. */
static int32_t order_in_row(const struct builder *builder, const struct block_ref *ref) {
  const struct request *request = builder->request;
  if (builder->operand->side == SIDE_B) return -ref->log_norm;
  const struct axis *inner = request->inner;
  const int32_t size_class = inner->size_class[ref->col];
  return size_class < RARE_SIZES ? size_class - RARE_SIZES : inner->size[ref->col];
}

static salvo_status sort_sources(struct builder *builder) {
  const struct operand *operand = builder->operand;
  struct ref_list *list = &builder->operand->sources;
  struct pool *pool = builder->scope->pool;
  builder->first_group = SCOPE_NEW(builder->scope, int64_t, builder->slices->count);
  TRY(builder->scope->status);
  int64_t groups = 0;
  for (int64_t slice = operand->place; slice < builder->slices->count; slice += operand->ring) {
    builder->first_group[slice] = groups;
    groups += panel_rows(builder, slice);
  }
  if (groups > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "a rank's panels have %" PRId64 " rows; the limit is %d",
                groups, INT32_MAX);
  builder->group_start = SCOPE_NEW(builder->scope, int64_t, groups + 1);
  TRY(builder->scope->status);

#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = group_of(builder, &list->refs[i]);
  TRY(refs_group(pool, list, groups, builder->group_start));
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS / 8)
  for (int64_t i = 0; i < list->count; i++)
    list->refs[i].key = order_in_row(builder, &list->refs[i]);
  return refs_sort_groups(pool, list, groups, builder->group_start);
}

static const void *values_in_place(const struct operand *operand, const struct request *request) {
  const struct storage *storage = &request->operand[operand->side]->storage;
  const bool stored_as_needed =
      operand->side == SIDE_A
          ? request->op[SIDE_A] == SALVO_OP_NONE
          : request->op[SIDE_B] == b_layout(request) && scalar_equals(request->alpha, 1);
  /* A device needs each row of A in one piece and in order, and packs at little cost. */
  const bool usable =
      stored_as_needed && request->operand[operand->side]->symmetry == SALVO_GENERAL &&
      !request->device && operand->sources.received.bytes == 0 && storage->elements <= UINT32_MAX &&
      limit_is_whole(request->inner, request->inner_limit);
  return usable ? storage->values.host : NULL;
}

/* This and the next return the panel's elements. */
static int64_t set_offsets(const struct operand *operand, const struct request *request,
                           const struct block_ref *refs, int64_t count,
                           struct panel_block *blocks) {
  const int element_shift = __builtin_ctzll((uint64_t)type_bytes(request->type));
  const int32_t *heights = operand_axis(request, operand->side, ROWS)->size;
  const int32_t *widths = operand_axis(request, operand->side, COLS)->size;
  const bool in_place = operand->values_in_place;
  int64_t elements = 0;
  for (int64_t i = 0; i < count; i++) {
    blocks[i].offset = (uint32_t)(in_place ? refs[i].offset >> element_shift : elements);
    elements += (int64_t)heights[refs[i].row] * widths[refs[i].col];
  }
  return elements;
}

static int64_t write_blocks(const struct builder *builder, const struct block_ref *refs,
                            int64_t count, struct panel_block *blocks) {
  const struct request *request = builder->request;
  const int side = builder->operand->side;
#pragma omp parallel for schedule(static) if (count >= PARALLEL_BLOCKS / 8)
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref *ref = &refs[i];
    blocks[i].col =
        side == SIDE_A ? builder->slices->position[ref->col] : request->outer[COLS].local[ref->col];
    blocks[i].log_norm = full_level(ref->log_norm);
  }
  return set_offsets(builder->operand, request, refs, count, blocks);
}

static bool is_gapless(const struct builder *builder, const struct block_ref *refs, int64_t count) {
  const int32_t *heights = operand_axis(builder->request, builder->operand->side, ROWS)->size;
  const int32_t *widths = operand_axis(builder->request, builder->operand->side, COLS)->size;
  const int64_t element = type_bytes(builder->request->type);
  for (int64_t i = 1; i < count; i++) {
    const struct block_ref *before = &refs[i - 1];
    if (refs[i].offset != before->offset + element * heights[before->row] * widths[before->col])
      return false;
  }
  return count > 0;
}

static salvo_status write_panel(const struct builder *builder, int64_t slice, char *index) {
  const int64_t rows = panel_rows(builder, slice);
  const int64_t *start = builder->group_start + builder->first_group[slice];
  const int64_t count = start[rows] - start[0];
  struct block_ref *refs = builder->operand->sources.refs + start[0];
  struct panel_header *header = (void *)index;
  uint32_t *row_start = (void *)(header + 1);
  struct panel_block *blocks = (void *)(row_start + rows + 1);
  *header = (struct panel_header){.elements = write_blocks(builder, refs, count, blocks)};
  if (header->elements > UINT32_MAX || count > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "a panel has %" PRId64 " elements in %" PRId64 " blocks; the limit for each is %u",
                header->elements, count, UINT32_MAX);
  for (int64_t row = 0; row <= rows; row++) {
    row_start[row] = (uint32_t)(start[row] - start[0]);
    if (row > 0) header->longest_row = max64(header->longest_row, start[row] - start[row - 1]);
  }
  zero_bytes(blocks + count, index + index_bytes(rows, count) - (char *)(blocks + count));
  struct panel *panel = &builder->operand->panels[slice];
  panel->sources = refs;
  panel->is_gapless = builder->operand->ring > 1 && builder->operand->values_in_place &&
                      is_gapless(builder, refs, count);
  return SALVO_SUCCESS;
}

static int64_t own_index_bytes(const struct builder *builder, int64_t slice) {
  const int64_t *start = builder->group_start + builder->first_group[slice];
  const int64_t rows = panel_rows(builder, slice);
  return index_bytes(rows, start[rows] - start[0]);
}

static salvo_status write_own_index(struct builder *builder) {
  struct operand *operand = builder->operand;
  TRY(sort_sources(builder));
  int64_t bytes = 0;
  for (int64_t slice = operand->place; slice < builder->slices->count; slice += operand->ring)
    bytes += own_index_bytes(builder, slice);
  operand->panels = SCOPE_ZEROED(builder->scope, struct panel, builder->slices->count);
  builder->index_bytes = SCOPE_ZEROED(builder->scope, int64_t, operand->ring);
  builder->index = SCOPE_ZEROED(builder->scope, char *, operand->ring);
  char *index = SCOPE_NEW(builder->scope, char, bytes);
  TRY(builder->scope->status);
  builder->largest[INDEX_BYTES] = builder->index_bytes[operand->place] = bytes;
  builder->index[operand->place] = index;
  operand->values_in_place = values_in_place(operand, builder->request);
  for (int64_t slice = operand->place; slice < builder->slices->count; slice += operand->ring) {
    TRY(write_panel(builder, slice, index));
    builder->largest[PANEL_ELEMENTS] =
        max64(builder->largest[PANEL_ELEMENTS], ((const struct panel_header *)index)->elements);
    index += own_index_bytes(builder, slice);
  }
  return SALVO_SUCCESS;
}

/* Buffers are sized by what an index says. */
static salvo_status check_index(const struct builder *builder, int place) {
  const struct operand *operand = builder->operand;
  const int peer = operand_peer(operand, builder->request->grid, place);
  const int64_t bytes = builder->index_bytes[place];
  for (int64_t slice = place, at = 0; slice < builder->slices->count; slice += operand->ring) {
    const int64_t rows = panel_rows(builder, slice);
    TRY(comm_check_size(at + index_bytes(rows, 0), bytes, "bytes of index", peer));
    const struct panel_header *header = (const void *)(builder->index[place] + at);
    const int64_t blocks = ((const uint32_t *)(header + 1))[rows];
    at += index_bytes(rows, blocks);
    TRY(comm_check_size(at, bytes, "bytes of index", peer));
    TRY(comm_check_size(header->elements, builder->largest[PANEL_ELEMENTS], "elements", peer));
    TRY(comm_check_size(header->longest_row, blocks, "blocks in a row", peer));
  }
  return SALVO_SUCCESS;
}

static salvo_status share_index(const struct builder *builder) {
  const struct operand *operand = builder->operand;
  struct comm *comm = &builder->request->context->comm;
  int64_t *bytes = builder->index_bytes;
  for (int place = 0; place < operand->ring; place++) {
    if (place == operand->place) continue;
    const int peer = operand_peer(operand, builder->request->grid, place);
    comm_receive(comm, peer, &bytes[place], sizeof bytes[place]);
    comm_send(comm, peer, &bytes[operand->place], sizeof bytes[place]);
  }
  salvo_status status = comm_wait(comm);
  for (int place = 0; status == SALVO_SUCCESS && place < operand->ring; place++) {
    if (place == operand->place) continue;
    status = comm_check_size(bytes[place], builder->largest[INDEX_BYTES], "bytes of index",
                             operand_peer(operand, builder->request->grid, place));
    if (status == SALVO_SUCCESS)
      builder->index[place] = SCOPE_NEW(builder->scope, char, bytes[place]);
  }
  TRY(comm_agree(comm, status == SALVO_SUCCESS ? builder->scope->status : status));

  for (int place = 0; place < operand->ring; place++) {
    if (place == operand->place) continue;
    const int peer = operand_peer(operand, builder->request->grid, place);
    comm_receive(comm, peer, builder->index[place], bytes[place]);
    comm_send(comm, peer, builder->index[operand->place], bytes[operand->place]);
  }
  status = comm_wait(comm);
  for (int place = 0; status == SALVO_SUCCESS && place < operand->ring; place++)
    status = check_index(builder, place);
  return comm_agree(comm, status);
}

void operand_count(struct operand *operand, const struct panel *panel, int64_t longest_row) {
  operand->slices++;
  operand->blocks += panel_block_count(panel);
  operand->most_elements = max64(operand->most_elements, panel->elements);
  operand->most_blocks = max64(operand->most_blocks, panel_block_count(panel));
  operand->longest_row = max64(operand->longest_row, longest_row);
}

static void read_index(const struct builder *builder, int place) {
  struct operand *operand = builder->operand;
  char *index = builder->index[place];
  for (int64_t slice = place; slice < builder->slices->count; slice += operand->ring) {
    const struct panel_header *header = (void *)index;
    struct panel *panel = &operand->panels[slice];
    panel->rows = panel_rows(builder, slice);
    panel->elements = header->elements;
    panel->row_start = (void *)(index + sizeof *header);
    panel->blocks = (void *)(panel->row_start + panel->rows + 1);
    operand_count(operand, panel, header->longest_row);
    index += index_bytes(panel->rows, panel_block_count(panel));
  }
}

salvo_status operand_build(struct operand *operand, int side, const struct request *request,
                           const struct slices *slices, struct scope *scope) {
  *operand = (struct operand){.side = side,
                              .ring = request->grid->size[ring_axis(side)],
                              .place = request->grid->mine[ring_axis(side)]};
  struct builder builder = {
      .operand = operand, .request = request, .slices = slices, .scope = scope};
  TRY(sources_collect(&operand->sources, side, request, slices));
  TRY(comm_agree_on_largest(&request->context->comm, write_own_index(&builder), builder.largest,
                            SIZES));
  if (operand->ring > 1) TRY(share_index(&builder));
  for (int place = 0; place < operand->ring; place++) read_index(&builder, place);
  return SALVO_SUCCESS;
}

void operand_settle(struct operand *operand, const struct request *request, bool packs) {
  if (!operand->values_in_place) return;
  if (!packs) {
    if (operand->ring == 1) refs_release(request->context, &operand->sources);
    return;
  }
  operand->values_in_place = NULL;
  for (int64_t slice = operand->place; slice < operand->slices; slice += operand->ring) {
    struct panel *panel = &operand->panels[slice];
    set_offsets(operand, request, panel->sources, panel_block_count(panel), panel->blocks);
    panel->is_gapless = false;
  }
}

void operand_release(struct operand *operand, salvo_context *context) {
  refs_release(context, &operand->sources);
}
