/* The filter passes a pair of blocks when one is above the other's cutoff (engine/filter.h).
 *
 * For B, the receiver sends the lowest cutoff of any block in its column k of A. The holder
 * delivers B(k,j) if its log-norm is above that.
 *
 * For A, the receiver sends minus the largest log-norm in its row k of B. The holder delivers
 * A(i,k) if its log-norm is above that plus the threshold of row i. */
#include "schedule/requests.h"

/* The cutoff of an inner block that meets nothing: above any log-norm, whatever threshold is added.
 */
enum { WANTS_NONE = INT32_MAX / 2 };

static void write_request(const struct workload *load, int side, int64_t slice, int32_t *cutoffs) {
  const struct panel *a = &load->side[SIDE_A].panels[slice], *b = &load->side[SIDE_B].panels[slice];
  for (int64_t k = 0; k < b->rows; k++) {
    const bool has_blocks = b->row_start[k + 1] > b->row_start[k];
    cutoffs[k] = side == SIDE_A && has_blocks
                     ? filter_cutoff(0, b->blocks[b->row_start[k]].log_norm)
                     : WANTS_NONE;
  }
  for (int64_t row = 0; side == SIDE_B && row < a->rows; row++)
    for (uint32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++) {
      int32_t *cutoff = &cutoffs[a->blocks[i].col];
      *cutoff =
          (int32_t)min64(*cutoff, filter_cutoff(load->thresholds[row], a->blocks[i].log_norm));
    }
}

/* Writes the requested blocks of a panel to those arrays that `to` has, which may be the panel's
 * own. Returns `to` with its sizes. */
static struct panel select_blocks(const struct requests *requests, int64_t slice,
                                  const int32_t *message, struct panel to) {
  const struct workload *load = requests->load;
  const int side = requests->side;
  const struct panel from = load->side[side].panels[slice];
  const int32_t *cutoffs = message + requests->first[slice];
  const int32_t *heights = panel_dimension(load, side, ROWS, slice).size;
  const int32_t *widths = panel_dimension(load, side, COLS, slice).size;
  to.rows = from.rows;
  to.elements = 0;
  uint32_t count = 0, i = 0;
  for (int64_t row = 0; row < from.rows; row++) {
    if (to.blocks) to.row_start[row] = count;
    for (const uint32_t end = from.row_start[row + 1]; i < end; i++) {
      const struct panel_block block = from.blocks[i];
      const int32_t cutoff =
          side == SIDE_A ? load->thresholds[row] + cutoffs[block.col] : cutoffs[row];
      if (!above_cutoff(block.log_norm, cutoff)) continue;
      if (to.blocks)
        to.blocks[count] = (struct panel_block){block.col, block.log_norm, (uint32_t)to.elements};
      if (to.sources) to.sources[count] = from.sources[i];
      to.elements += (int64_t)heights[row] * widths[block.col];
      count++;
    }
  }
  if (to.blocks) to.row_start[from.rows] = count;
  return to;
}

salvo_status requests_write(struct requests *requests, int side, const struct layout *layout,
                            const struct workload *load, struct scope *scope) {
  const struct ring ring = layout->ring[side];
  const struct panel *panels = load->side[side].panels;
  *requests = (struct requests){.load = load,
                                .side = side,
                                .ring = ring,
                                .first = SCOPE_NEW(scope, int64_t, load->slices),
                                .length = SCOPE_ZEROED(scope, int64_t, ring.size),
                                .sent = SCOPE_NEW(scope, int32_t *, ring.size)};
  TRY(scope->status);
  int64_t most_rows = 0, most_blocks = 0;
  for (int64_t slice = 0; slice < load->slices; slice++) {
    int64_t *length = &requests->length[holder_of(ring, slice)];
    requests->first[slice] = *length;
    *length += slice_dimension(load, slice).count;
    if (!panels[slice].is_local) continue;
    most_rows = max64(most_rows, panels[slice].rows);
    most_blocks = max64(most_blocks, panel_block_count(&panels[slice]));
  }
  for (int seat = 0; seat < ring.size; seat++)
    requests->sent[seat] = SCOPE_NEW(scope, int32_t, requests->length[seat]);
  requests->received = SCOPE_NEW(scope, int32_t, ring.size * requests->length[ring.seat]);
  requests->part = (struct panel){.row_start = SCOPE_NEW(scope, uint32_t, most_rows + 1),
                                  .blocks = SCOPE_NEW(scope, struct panel_block, most_blocks),
                                  .is_local = true,
                                  .sources = SCOPE_NEW(scope, struct block_ref, most_blocks)};
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic)
  for (int64_t slice = 0; slice < load->slices; slice++)
    if (!panels[slice].is_local)
      write_request(load, side, slice,
                    requests->sent[holder_of(ring, slice)] + requests->first[slice]);
  return SALVO_SUCCESS;
}

static int32_t *message_from(const struct requests *requests, int seat) {
  return requests->received + seat * requests->length[requests->ring.seat];
}

salvo_status requests_exchange(const struct requests *requests, const struct layout *layout) {
  const struct ring ring = requests->ring;
  for (int seat = 0; seat < ring.size; seat++) {
    if (seat == ring.seat) continue;
    const int peer = ring_peer(layout, requests->side, seat);
    comm_receive(layout->comm, peer, message_from(requests, seat),
                 requests->length[ring.seat] * SIZEOF(int32_t));
    comm_send(layout->comm, peer, requests->sent[seat], requests->length[seat] * SIZEOF(int32_t));
  }
  return comm_wait(layout->comm);
}

void requests_apply(const struct requests *requests, struct panel_set *set) {
  const int64_t slices = requests->load->slices;
#pragma omp parallel for schedule(dynamic)
  for (int64_t slice = 0; slice < slices; slice++)
    if (!set->panels[slice].is_local)
      set->panels[slice] = select_blocks(
          requests, slice, requests->sent[holder_of(requests->ring, slice)], set->panels[slice]);
  set->blocks = 0;
  for (int64_t slice = 0; slice < slices; slice++)
    set->blocks += panel_block_count(&set->panels[slice]);
}

int64_t requests_elements(const struct requests *requests, int64_t slice, int seat) {
  return select_blocks(requests, slice, message_from(requests, seat), (struct panel){0}).elements;
}

struct panel requests_select(const struct requests *requests, int64_t slice, int seat) {
  return select_blocks(requests, slice, message_from(requests, seat), requests->part);
}
