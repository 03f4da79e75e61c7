#include "multiply/orders.h"

/* Writes the wanted blocks, without gaps, to the arrays that `to` has, which may be the panel's
 * own. Returns `to` with its size. */
static struct panel pick(const struct workload *load, int side, int64_t slice,
                         const int32_t *thresholds, struct panel to) {
  const struct panel from = load->operands[side].panels[slice];
  const int32_t *size[AXES];
  for (int which = 0; which < AXES; which++) {
    const int dimension = panel_dimension(side, which);
    size[which] = load->dimension[dimension].size + dimension_origin(load, dimension, slice);
  }
  to.rows = from.rows;
  to.elements = 0;
  uint32_t count = 0, i = 0;
  for (int64_t row = 0; row < from.rows; row++) {
    if (to.blocks) to.row_start[row] = count;
    for (const uint32_t end = from.row_start[row + 1]; i < end; i++) {
      const struct panel_block block = from.blocks[i];
      if (side == SIDE_A ? block.log_norm - load->floors[row] <= thresholds[block.col]
                         : block.log_norm <= thresholds[row])
        continue;
      if (to.blocks)
        to.blocks[count] = (struct panel_block){block.col, block.log_norm, (uint32_t)to.elements};
      if (to.sources) to.sources[count] = from.sources[i];
      to.elements += (int64_t)size[ROWS][row] * size[COLS][block.col];
      count++;
    }
  }
  if (to.blocks) to.row_start[from.rows] = count;
  return to;
}

/* From the other side's panel. */
static void write_order(const struct workload *load, int side, int64_t slice, int32_t *thresholds) {
  const struct panel *a = &load->operands[SIDE_A].panels[slice];
  const struct panel *b = &load->operands[SIDE_B].panels[slice];
  for (int64_t k = 0; k < b->rows; k++) {
    const bool has_blocks = b->row_start[k + 1] > b->row_start[k];
    thresholds[k] = side == SIDE_A && has_blocks ? -b->blocks[b->row_start[k]].log_norm : INT32_MAX;
  }
  for (int64_t row = 0; side == SIDE_B && row < a->rows; row++)
    for (uint32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++) {
      int32_t *threshold = &thresholds[a->blocks[i].col];
      *threshold = (int32_t)min64(*threshold, load->floors[row] - a->blocks[i].log_norm);
    }
}

static salvo_status prepare(struct orders *orders, struct scope *scope) {
  const struct workload *load = orders->load;
  const struct operand *operand = &load->operands[orders->side];
  orders->first = SCOPE_NEW(scope, int64_t, load->slices);
  orders->length = SCOPE_ZEROED(scope, int64_t, operand->ring);
  orders->elements = SCOPE_NEW(scope, int64_t, load->slices);
  orders->placed = SCOPE_NEW(scope, int32_t *, operand->ring);
  TRY(scope->status);
  int64_t most_rows = 0, most_blocks = 0;
  for (int64_t slice = 0; slice < load->slices; slice++) {
    int64_t *length = &orders->length[holder_of(operand, slice)];
    orders->first[slice] = *length;
    *length += load->slice_first[slice + 1] - load->slice_first[slice];
    if (holder_of(operand, slice) != operand->place) continue;
    most_rows = max64(most_rows, operand->panels[slice].rows);
    most_blocks = max64(most_blocks, panel_block_count(&operand->panels[slice]));
  }
  for (int place = 0; place < operand->ring; place++)
    orders->placed[place] = SCOPE_NEW(scope, int32_t, orders->length[place]);
  orders->thresholds = SCOPE_NEW(scope, int32_t, operand->ring * orders->length[operand->place]);
  orders->picked = (struct panel){.row_start = SCOPE_NEW(scope, uint32_t, most_rows + 1),
                                  .blocks = SCOPE_NEW(scope, struct panel_block, most_blocks),
                                  .sources = SCOPE_NEW(scope, struct block_ref, most_blocks)};
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic)
  for (int64_t slice = 0; slice < load->slices; slice++)
    if (holder_of(operand, slice) != operand->place)
      write_order(load, orders->side, slice,
                  orders->placed[holder_of(operand, slice)] + orders->first[slice]);
  return SALVO_SUCCESS;
}

static int32_t *order_of(const struct orders *orders, int taker) {
  return orders->thresholds + taker * orders->length[orders->load->operands[orders->side].place];
}

static salvo_status swap(const struct orders *orders) {
  const struct request *request = orders->load->request;
  const struct operand *operand = &orders->load->operands[orders->side];
  struct comm *comm = &request->context->comm;
  if (!orders->placed) return SALVO_SUCCESS;
  for (int place = 0; place < operand->ring; place++) {
    if (place == operand->place) continue;
    const int peer = operand_peer(operand, request->grid, place);
    comm_receive(comm, peer, order_of(orders, place),
                 orders->length[operand->place] * SIZEOF(int32_t));
    comm_send(comm, peer, orders->placed[place], orders->length[place] * SIZEOF(int32_t));
  }
  return comm_wait(comm);
}

/* Of the ring's slices in a turn, this rank holds one, and that has as many takers. */
static int64_t delivery(const struct operand *operand, int64_t slice, int taker) {
  return slice - operand->place + taker;
}

static void apply(struct orders *orders, struct operand *operand) {
  const struct workload *load = orders->load;
#pragma omp parallel for schedule(dynamic)
  for (int64_t slice = 0; slice < load->slices; slice++) {
    const int place = holder_of(operand, slice);
    if (place == operand->place) continue;
    operand->panels[slice] =
        pick(load, orders->side, slice, orders->placed[place] + orders->first[slice],
             operand->panels[slice]);
    const int64_t held = slice - place + operand->place;
    orders->elements[delivery(operand, held, place)] =
        pick(load, orders->side, held, order_of(orders, place) + orders->first[held],
             (struct panel){0})
            .elements;
  }
  operand->blocks = 0;
  for (int64_t slice = 0; slice < load->slices; slice++)
    operand->blocks += panel_block_count(&operand->panels[slice]);
}

salvo_status orders_exchange(struct orders orders[SIDES], struct operand operands[SIDES],
                             const struct workload *load, struct scope *scope,
                             salvo_status status) {
  for (int side = 0; side < SIDES; side++) {
    orders[side] = (struct orders){.load = load, .side = side};
    if (status == SALVO_SUCCESS && operands[side].ring > 1) status = prepare(&orders[side], scope);
  }
  TRY(comm_agree(&load->request->context->comm, status));
  /* A rank that fails keeps communicating, until the caller agrees on the status. */
  for (int side = 0; side < SIDES; side++) {
    const salvo_status swapped = swap(&orders[side]);
    if (status == SALVO_SUCCESS) status = swapped;
  }
  for (int side = 0; status == SALVO_SUCCESS && side < SIDES; side++)
    if (orders[side].placed) apply(&orders[side], &operands[side]);
  return status;
}

int64_t orders_elements(const struct orders *orders, int64_t slice, int taker) {
  return orders->elements[delivery(&orders->load->operands[orders->side], slice, taker)];
}

struct panel orders_pick(const struct orders *orders, int64_t slice, int taker) {
  const struct operand *operand = &orders->load->operands[orders->side];
  if (!operand->values_in_place &&
      orders_elements(orders, slice, taker) == operand->panels[slice].elements)
    return operand->panels[slice];
  return pick(orders->load, orders->side, slice, order_of(orders, taker) + orders->first[slice],
              orders->picked);
}
