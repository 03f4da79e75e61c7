#include "engine/gpu/pieces.h"

#include "base/tuning.h"
#include "device/arrays.h"
#include "device/launch.h"

/* ---- Planning ---- */

/* Returns the number of a block's parts, and lists them unless `parts` is NULL. */
static int64_t list_parts(const struct pieces *p, int which, struct block_ref ref,
                          struct block_part *parts) {
  const int32_t *down = p->tiling[part_dimension(which, ROWS)].first_part + ref.row;
  const int32_t *across = p->tiling[part_dimension(which, COLS)].first_part + ref.col;
  for (int32_t i = down[0]; parts && i < down[1]; i++)
    for (int32_t j = across[0]; j < across[1]; j++)
      *parts++ = (struct block_part){{i, j}, ref.key, ref.tag, ref.offset};
  return (int64_t)(down[1] - down[0]) * (across[1] - across[0]);
}

static int64_t list_operand(const struct pieces *p, int side, struct host_refs list,
                            struct block_part *parts) {
  int64_t count = 0;
  for (int64_t i = 0; i < list.count; i++)
    count += list_parts(p, side, list.refs[i], parts ? parts + count : NULL);
  return count;
}

static int64_t list_c(const struct pieces *p, struct block_part *parts) {
  int64_t count = 0;
  for (int32_t row = 0; row < p->c->rows; row++)
    for (salvo_range blocks = storage_row(p->c, row); blocks.begin < blocks.end; blocks.begin++) {
      const struct block_ref ref = {row, p->c->col[blocks.begin],
                                    .offset = p->c->offset[blocks.begin] * type_bytes(p->type)};
      count += list_parts(p, OF_C, ref, parts ? parts + count : NULL);
    }
  return count;
}

/* The spans and the parts are in the order of their slices. */
static void find_slices(const struct pieces *p, const int64_t counts[SIDES]) {
  const struct host_tiling *inner = &p->tiling[INNER];
  struct slice_start at = {0};
  for (int64_t slice = 0; slice <= p->lines[INNER].slices; slice++) {
    while (at.span < inner->totals.spans && inner->spans[at.span].slice < slice) at.span++;
    for (int side = 0; side < SIDES; side++)
      while (at.tile[side] < counts[side] &&
             part_along(p, side, &p->parts[side][at.tile[side]], COLS)->span < at.span)
        at.tile[side]++;
    p->starts[slice] = at;
  }
}

static int64_t layers_of(const struct pieces *p, int64_t slice) {
  return count_layers(p->resources->settings, p->tiling[ROWS].totals.spans,
                      p->tiling[COLS].totals.spans,
                      p->starts[slice + 1].span - p->starts[slice].span);
}

/* The arena needs a buffer of its size on the host. Half of the limit leaves room for other
 * matrices. The staging's memory is idle while pieces run, and is always there. */
static salvo_status take_arena(struct pieces *p, int64_t wanted) {
  struct device *device = p->resources->device;
  const int64_t most = min64(device->pool.limit / 2, device->pool.backing.largest_slab);
  for (int64_t bytes = min64(min64(wanted, LARGEST_ARENA_BYTES), most);; bytes /= 2) {
    p->arena_bytes = max64(bytes, SMALLEST_ARENA_BYTES);
    p->buffer = host_alloc(device->host, LABEL_STAGING, p->arena_bytes, 1);
    if (p->buffer && p->arena_bytes <= device->staging.on_device->used)
      p->arena = device->staging.on_device;
    if (p->arena || (p->buffer && device_acquire(device, LABEL_TILES, p->arena_bytes, &p->arena) ==
                                      SALVO_SUCCESS))
      return SALVO_SUCCESS;
    pieces_release(p);
    if (p->arena_bytes == SMALLEST_ARENA_BYTES) return SALVO_ERROR_MEMORY;
  }
}

salvo_status pieces_plan(struct pieces *p, const struct host_refs operands[SIDES],
                         struct scope *scope) {
  for (int which = 0; which < DIMENSIONS; which++)
    TRY(host_tiling(&p->lines[which], p->format, scope, &p->tiling[which]));
  struct piece all = {0};
  for (int side = 0; side < SIDES; side++)
    all.count[side] = list_operand(p, side, operands[side], NULL);
  all.count[OF_C] = p->c_part_count = list_c(p, NULL);
  for (int which = 0; which < MATRICES; which++)
    all.parts[which] = p->parts[which] = SCOPE_NEW(scope, struct block_part, all.count[which]);
  p->starts = SCOPE_NEW(scope, struct slice_start, p->lines[INNER].slices + 1);
  TRY(scope->status);
  for (int side = 0; side < SIDES; side++) list_operand(p, side, operands[side], p->parts[side]);
  list_c(p, p->parts[OF_C]);
  find_slices(p, all.count);
  for (int64_t slice = 0; slice < p->lines[INNER].slices && !p->partial; slice++)
    if (layers_of(p, slice) > 1) p->partial = SCOPE_NEW(scope, char, p->c->values.bytes);

  int64_t wanted = 2 * SMALLEST_ARENA_BYTES;
  for (int which = 0; which < MATRICES; which++) wanted += 2 * piece_bytes(p, &all, which);
  TRY(scope->status);
  TRY(take_arena(p, wanted));
  p->tally = (struct device_tally){region_memory(p->arena), 1};
  LAUNCH(p->resources->device, fill, p->tally.counters, 2 * (int64_t)TALLY_COUNTERS, 0);
  return SALVO_SUCCESS;
}

void pieces_release(struct pieces *p) {
  if (p->arena && p->arena != p->resources->device->staging.on_device)
    pool_release(&p->resources->device->pool, p->arena);
  if (p->buffer) host_free(p->resources->host, p->buffer);
  p->arena = NULL;
  p->buffer = NULL;
}

/* ---- Cutting ---- */

/* Moves a matrix's parts within the piece's spans to the front, and keeps only those. The spans may
 * then shrink to what they reach. Returns whether there are any. */
static bool narrow(const struct pieces *p, struct piece *piece, int which, bool shrinks) {
  salvo_range *spans[AXES], reach[AXES] = {{INT64_MAX, 0}, {INT64_MAX, 0}};
  for (int axis = 0; axis < AXES; axis++) spans[axis] = &piece->spans[part_dimension(which, axis)];
  struct block_part *parts = piece->parts[which];
  int64_t kept = 0;
  for (int64_t i = 0; i < piece->count[which]; i++) {
    const struct block_part block = parts[i];
    const int64_t at[AXES] = {part_along(p, which, &block, ROWS)->span,
                              part_along(p, which, &block, COLS)->span};
    if (at[ROWS] < spans[ROWS]->begin || at[ROWS] >= spans[ROWS]->end ||
        at[COLS] < spans[COLS]->begin || at[COLS] >= spans[COLS]->end)
      continue;
    parts[i] = parts[kept];
    parts[kept++] = block;
    for (int axis = 0; axis < AXES; axis++)
      reach[axis] =
          (salvo_range){min64(reach[axis].begin, at[axis]), max64(reach[axis].end, at[axis] + 1)};
  }
  piece->count[which] = kept;
  for (int axis = 0; shrinks && axis < AXES; axis++) *spans[axis] = reach[axis];
  return kept > 0;
}

/* Narrowing one matrix may leave out parts of the others, without end. So the last round shrinks
 * nothing. Returns whether any product is left. */
static bool settle(const struct pieces *p, struct piece *piece) {
  enum { ROUNDS = 3 };
  for (int turn = 0; turn < ROUNDS * MATRICES; turn++)
    if (!narrow(p, piece, turn % MATRICES, turn < (ROUNDS - 1) * MATRICES)) return false;
  return true;
}

/* A cut halves two matrices, and the third travels twice. So that one should be the smallest.
 * Returns -1 for a single product of tiles. */
static int dimension_to_cut(const struct pieces *p, const struct piece *piece) {
  static const int spared[DIMENSIONS] = {[ROWS] = SIDE_B, [COLS] = SIDE_A, [INNER] = OF_C};
  int best = -1;
  int64_t least = INT64_MAX;
  for (int dimension = 0; dimension < DIMENSIONS; dimension++) {
    if (piece->spans[dimension].end - piece->spans[dimension].begin < 2) continue;
    const int64_t bytes = piece_bytes(p, piece, spared[dimension]);
    if (bytes < least) best = dimension, least = bytes;
  }
  return best;
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves a dimension
static salvo_status multiply_or_cut(struct pieces *p, struct piece piece,
                                    const struct piece_values *values) {
  if (poller_is_cancelled(p->resources->poller) || !settle(p, &piece)) return SALVO_SUCCESS;
  const salvo_status status = piece_multiply(p, &piece, values);
  if (p->progress.call && !p->progress.call(p->progress.state)) p->progress.call = NULL;
  poller_report(p->resources->poller, -1);
  if (status == SALVO_SUCCESS || acc_has_failed(p->resources->device->acc)) return status;
  const int dimension = dimension_to_cut(p, &piece);
  if (dimension < 0) return status;
  const salvo_range whole = piece.spans[dimension];
  const int64_t middle = (whole.begin + whole.end) / 2;
  piece.spans[dimension] = (salvo_range){whole.begin, middle};
  TRY(multiply_or_cut(p, piece, values));
  piece.spans[dimension] = (salvo_range){middle, whole.end};
  return multiply_or_cut(p, piece, values);
}

/* The layers are those of a product that fits, and are added in the same way. */
salvo_status pieces_multiply(struct pieces *p, int64_t slice, const void *const values[SIDES],
                             salvo_scalar alpha) {
  const struct slice_start *starts = &p->starts[slice];
  const struct acc_memory c = dual_memory(&p->c->values, NULL),
                          partial = host_memory_at(p->partial);
  struct piece all = {
      .spans = {{0, p->tiling[ROWS].totals.spans}, {0, p->tiling[COLS].totals.spans}},
      .parts[OF_C] = p->parts[OF_C],
      .count[OF_C] = p->c_part_count};
  for (int side = 0; side < SIDES; side++) {
    all.parts[side] = p->parts[side] + starts[0].tile[side];
    all.count[side] = starts[1].tile[side] - starts[0].tile[side];
  }
  const int64_t layers = layers_of(p, slice);
  for (int64_t layer = 0; layer < layers; layer++) {
    all.spans[INNER] =
        (salvo_range){layer_start(starts[0].span, starts[1].span, layers, layer),
                      layer_start(starts[0].span, starts[1].span, layers, layer + 1)};
    const struct piece_values where = {
        {values[SIDE_A], values[SIDE_B]}, alpha, host_address(layer ? partial : c, 0)};
    if (layer > 0)
      axpy_array(NULL, p->type, partial, partial, p->c->elements, AXPY_FILL,
                 (salvo_scalar){-0.0, -0.0});
    TRY(multiply_or_cut(p, all, &where));
    if (layer > 0) axpy_array(NULL, p->type, c, partial, p->c->elements, AXPY_ADD, salvo_real(1));
  }
  return SALVO_SUCCESS;
}
