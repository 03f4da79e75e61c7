/* Within a piece each part is a line of its own, so that only what its tiles hold has to travel. */
#include "engine/gpu/piece.h"

#include <stdlib.h>

struct journey {
  const struct pieces *pieces;
  const struct piece *piece;
  struct scratch scratch;
  struct tiled_product product;
  struct slice_start starts[2];
  struct c_blocks c;
  int64_t bytes[MATRICES];
};

static int64_t part_elements(const struct pieces *pieces, int which,
                             const struct block_part *block) {
  return (int64_t)part_along(pieces, which, block, ROWS)->length *
         part_along(pieces, which, block, COLS)->length;
}

int64_t piece_bytes(const struct pieces *pieces, const struct piece *piece, int which) {
  int64_t elements = 0;
  for (int64_t i = 0; i < piece->count[which]; i++)
    elements += part_elements(pieces, which, &piece->parts[which][i]);
  return elements * type_bytes(pieces->type);
}

static salvo_range parts_of(const struct journey *j, int dimension) {
  const struct span *spans = j->pieces->tiling[dimension].spans;
  const salvo_range range = j->piece->spans[dimension];
  return (salvo_range){spans[range.begin].first_part, spans[range.end].first_part};
}

/* ---- The indices ---- */

/* Arrays are put together in the host's buffer, which has room for any that the arena has. */
static void send(const struct journey *j, enum label label, struct acc_memory to, int64_t bytes) {
  device_upload(j->scratch.device, label, to, j->pieces->buffer, bytes);
}

static salvo_status send_tiling(struct journey *j, int dimension) {
  const struct host_tiling *whole = &j->pieces->tiling[dimension];
  const salvo_range spans = j->piece->spans[dimension], parts = parts_of(j, dimension);
  const int64_t span_count = spans.end - spans.begin, count = parts.end - parts.begin;
  const int64_t spans_at = count * SIZEOF(struct part);
  const int64_t starts_at = spans_at + (span_count + END_SPANS) * SIZEOF(struct span);
  const int64_t bytes = starts_at + (count + 1) * SIZEOF(int32_t);
  const struct acc_memory memory = SCRATCH_NEW(&j->scratch, char, bytes);
  TRY(j->scratch.status);
  struct tiling *tiling = &j->product.tiling[dimension];
  *tiling = (struct tiling){{acc_at(memory, starts_at), memory, acc_at(memory, spans_at)},
                            .spans = span_count};
  struct part *own_parts = (void *)j->pieces->buffer;
  struct span *own_spans = (void *)(j->pieces->buffer + spans_at);
  int32_t *first_part = (void *)(j->pieces->buffer + starts_at);
  for (int32_t i = 0; i < count; i++) {
    struct part part = whole->parts[parts.begin + i];
    part.line = i, part.span -= (int32_t)spans.begin, part.within = 0, part.size = part.length;
    own_parts[i] = part;
  }
  for (int32_t i = 0; i <= count; i++) first_part[i] = i;
  for (int64_t i = 0; i < span_count + END_SPANS; i++) {
    own_spans[i] = whole->spans[min64(spans.begin + i, spans.end)];
    own_spans[i].first_part -= (int32_t)parts.begin, own_spans[i].slice = 0;
    if (i > 0)
      tiling->most_parts =
          max64(tiling->most_parts, own_spans[i].first_part - own_spans[i - 1].first_part);
  }
  send(j, LABEL_INDEX, memory, bytes);
  return SALVO_SUCCESS;
}

static salvo_status send_refs(struct journey *j, int side) {
  struct tiled_operand *operand = &j->product.side[side];
  operand->ref_count = j->piece->count[side];
  operand->refs = SCRATCH_NEW(&j->scratch, struct block_ref, operand->ref_count);
  TRY(j->scratch.status);
  struct block_ref *refs = (void *)j->pieces->buffer;
  const int64_t first_row = parts_of(j, outer_dimension(side)).begin,
                first_col = parts_of(j, INNER).begin;
  for (int64_t i = 0, offset = 0; i < operand->ref_count; i++) {
    const struct block_part *block = &j->piece->parts[side][i];
    refs[i] = (struct block_ref){.row = (int32_t)(block->part[ROWS] - first_row),
                                 .col = (int32_t)(block->part[COLS] - first_col),
                                 .key = block->key,
                                 .tag = (uint8_t)block->form,
                                 .offset = offset};
    offset += part_elements(j->pieces, side, block) * type_bytes(j->pieces->type);
  }
  send(j, LABEL_INDEX, operand->refs, operand->ref_count * SIZEOF(struct block_ref));
  return SALVO_SUCCESS;
}

static int by_position(const void *first, const void *second) {
  const int32_t *x = ((const struct block_part *)first)->part,
                *y = ((const struct block_part *)second)->part;
  return x[ROWS] != y[ROWS] ? x[ROWS] - y[ROWS] : x[COLS] - y[COLS];
}

static salvo_status send_index_of_c(struct journey *j) {
  const salvo_range rows = parts_of(j, ROWS);
  struct c_blocks *c = &j->c;
  *c = (struct c_blocks){.rows = rows.end - rows.begin, .blocks = j->piece->count[OF_C]};
  const struct acc_memory index =
      SCRATCH_NEW(&j->scratch, char, index_bytes_for(c->rows, c->blocks));
  TRY(j->scratch.status);
  c->arrays = index_arrays(index, c->rows, c->blocks);
  const struct storage_arrays own =
      index_arrays(host_memory_at(j->pieces->buffer), c->rows, c->blocks);
  int64_t *row_start = host_address(own.row_start, 0), *offset = host_address(own.offset, 0);
  int32_t *col = host_address(own.col, 0);
  struct block_part *blocks = j->piece->parts[OF_C];
  qsort(blocks, (size_t)c->blocks, sizeof *blocks, by_position);
  zero_bytes(row_start, c->rows * SIZEOF(int64_t));
  for (int64_t i = 0; i < c->blocks; i++) {
    row_start[blocks[i].part[ROWS] - rows.begin]++;
    col[i] = (int32_t)(blocks[i].part[COLS] - parts_of(j, COLS).begin);
    offset[i] = part_elements(j->pieces, OF_C, &blocks[i]);
  }
  counts_to_starts(row_start, c->rows);
  c->elements = counts_to_starts(offset, c->blocks);
  send(j, LABEL_INDEX, index, index_bytes_for(c->rows, c->blocks));
  return SALVO_SUCCESS;
}

/* One array takes the values of A, then those of B, and then C's. */
static salvo_status prepare(struct journey *j) {
  struct tiled_product *product = &j->product;
  const struct acc_memory values = SCRATCH_NEW(
      &j->scratch, char, max64(max64(j->bytes[SIDE_A], j->bytes[SIDE_B]), j->bytes[OF_C]));
  for (int dimension = 0; dimension < DIMENSIONS; dimension++) TRY(send_tiling(j, dimension));
  for (int side = 0; side < SIDES; side++) TRY(send_refs(j, side));
  TRY(tiles_index(product, (struct error_budget){0}));
  for (int side = 0; side < SIDES; side++)
    product->side[side].values = SCRATCH_NEW(&j->scratch, char, tiles_bytes(product, side));
  TRY(send_index_of_c(j));
  j->c.arrays.values = values;
  return tiles_find_groups(product, &j->c);
}

/* ---- The values ---- */

/* Copies a matrix's parts, as they are stored, into the host's buffer on their way to the device,
 * or back. */
static void copy_parts(const struct journey *j, int which, const void *values,
                       enum direction direction) {
  const int64_t element = type_bytes(j->pieces->type);
  char *packed = j->pieces->buffer;
  for (int64_t i = 0; i < j->piece->count[which]; i++) {
    const struct block_part *block = &j->piece->parts[which][i];
    const bool is_turned = block->form & FORM_TRANSPOSE;
    const struct part *down = part_along(j->pieces, which, block, is_turned ? COLS : ROWS);
    const struct part *across = part_along(j->pieces, which, block, is_turned ? ROWS : COLS);
    const int runs = down->length == down->size ? 1 : across->length;
    const int64_t bytes = down->length * element * (runs == 1 ? across->length : 1);
    for (int64_t run = 0; run < runs; run++, packed += bytes) {
      const int64_t at =
          block->offset + (down->within + (across->within + run) * down->size) * element;
      char *stored = host_address(host_memory_at(values), at);
      copy_bytes(direction == TO_DEVICE ? packed : stored, direction == TO_DEVICE ? stored : packed,
                 bytes);
    }
  }
}

static salvo_status run(struct journey *j, const struct piece_values *values) {
  struct device *device = j->scratch.device;
  const struct acc_memory on_device = j->c.arrays.values;
  tiles_locate(&j->product, &j->c, false);
  tiles_survey(&j->product, j->pieces->tally, NULL, (struct half_rule){0});
  for (int side = 0; side < SIDES; side++) {
    copy_parts(j, side, values->operand[side], TO_DEVICE);
    send(j, LABEL_VALUES, on_device, j->bytes[side]);
    tiles_pack(&j->product, side, 0, on_device, side == SIDE_B ? values->alpha : salvo_real(1));
  }
  copy_parts(j, OF_C, values->c, TO_DEVICE);
  send(j, LABEL_VALUES, on_device, j->bytes[OF_C]);
  tiles_accumulate(&j->product, 0, &j->c, 1, (struct acc_memory){0});
  device_download(device, LABEL_VALUES, j->pieces->buffer, on_device, j->bytes[OF_C]);
  if (acc_has_failed(device->acc)) return device_wait(device);
  copy_parts(j, OF_C, values->c, FROM_DEVICE);
  return SALVO_SUCCESS;
}

salvo_status piece_multiply(const struct pieces *pieces, const struct piece *piece,
                            const struct piece_values *values) {
  const int64_t taken = round_up(TALLY_COUNTERS * SIZEOF(int64_t), ARENA_ALIGNMENT);
  struct journey j = {pieces, piece,
                      .scratch = {.device = pieces->resources->device,
                                  .arena = acc_at(region_memory(pieces->arena), taken),
                                  .arena_bytes = pieces->arena_bytes - taken}};
  j.product = (struct tiled_product){.scratch = &j.scratch,
                                     .type = pieces->type,
                                     .family = pieces->family,
                                     .edge = pieces->format.edge,
                                     .slices = 1,
                                     .mixing = pieces->mixing,
                                     .starts = j.starts};
  for (int which = 0; which < MATRICES; which++) j.bytes[which] = piece_bytes(pieces, piece, which);
  /* Tiles take no less than their blocks, which spares most attempts that would fail. */
  const int64_t operands = j.bytes[SIDE_A] + j.bytes[SIDE_B];
  if (operands + max64(operands / 2, j.bytes[OF_C]) > j.scratch.arena_bytes)
    return SALVO_ERROR_MEMORY;
  TRY(prepare(&j));
  return run(&j, values);
}
