#include "schedule/arrivals.h"

#include "comm/agree.h"
#include "schedule/manifest.h"

static const struct manifest_heading *heading_at(const struct arrivals *arrivals, int64_t at) {
  return (const void *)(arrivals->manifests + at);
}

static int64_t entry_count(const struct manifest_heading *heading) {
  return (int64_t)heading->entries[IN_DOUBLE] + heading->entries[IN_SINGLE];
}

static int64_t bytes_under(const struct manifest_heading *heading) {
  return SIZEOF(*heading) + entry_count(heading) * SIZEOF(struct manifest_entry);
}

/* Buffers are sized by what a manifest says, so a garbled one must not pass. */
static salvo_status read_ahead(const struct arrivals *arrivals, const struct planning *planning,
                               int side, int seat, int64_t *blocks, int64_t *deliveries) {
  const struct layout *layout = planning->layout;
  const salvo_range unread = arrivals->unread[seat];
  const int peer = ring_peer(layout, side, seat);
  const int64_t lines[AXES] = {layout->cut[operand_dimension(side, ROWS)].axis->count,
                               layout->cut[operand_dimension(side, COLS)].axis->count};
  for (int64_t at = unread.begin; at < unread.end; ++*deliveries) {
    const struct manifest_heading *heading = heading_at(arrivals, at);
    TRY(comm_check_size(heading->slice, slice_count(layout) - 1, "as a slice", peer));
    TRY(comm_check_size(bytes_under(heading), unread.end - at, "bytes of index", peer));
    at += bytes_under(heading);
    const struct manifest_entry *entry = (const void *)(heading + 1);
    for (const struct manifest_entry *end = entry + entry_count(heading); entry < end; entry++) {
      const int axis = entry->line < 0 ? ROWS : COLS;
      const int32_t line = axis == ROWS ? ~entry->line : entry->line;
      if (line >= lines[axis]) return comm_check_size(line, lines[axis] - 1, "as a block", peer);
      if (operand_dimension(side, axis) == INNER) numbering_add(&planning->inner, line);
      if (operand_dimension(side, axis) == COLS) use_column(planning, line);
      blocks[heading->slice] += axis == COLS;
    }
  }
  return SALVO_SUCCESS;
}

salvo_status arrivals_open(struct arrivals *arrivals, struct planning *planning, int side,
                           const char *manifests) {
  const struct layout *layout = planning->layout;
  const int seats = ring_of(layout, side)->parts;
  *arrivals =
      (struct arrivals){manifests, .unread = SCOPE_NEW(&planning->temporary, salvo_range, seats)};
  int64_t *blocks = SCOPE_ZEROED(&planning->temporary, int64_t, slice_count(layout));
  TRY(planning->temporary.status);
  int64_t deliveries = 0;
  for (int seat = 0; seat < seats; seat++) {
    arrivals->unread[seat] = partner_at(planning, side, seat)->received;
    TRY(read_ahead(arrivals, planning, side, seat, blocks, &deliveries));
  }
  for (int64_t slice = 0; slice < slice_count(layout); slice++)
    arrivals->most_blocks = max64(arrivals->most_blocks, blocks[slice]);
  arrivals->next = SCOPE_NEW(planning->lasting, struct delivery, deliveries);
  return planning->lasting->status;
}

static void list_delivery(const struct layout *layout, int side,
                          const struct manifest_heading *heading, struct delivery *delivery,
                          struct ref_list *list) {
  const struct manifest_entry *entries = (const void *)(heading + 1);
  int32_t row = 0;
  for (int64_t i = 0; i < entry_count(heading); i++) {
    if (entries[i].line < 0) {
      row = ~entries[i].line;
      continue;
    }
    struct block_ref *ref = &list->refs[list->count++];
    *ref = (struct block_ref){.row = row,
                              .col = entries[i].line,
                              .log_norm = entries[i].log_norm,
                              .offset = delivery->offset + delivery->elements};
    const int64_t elements = ref_elements(layout, side, ref);
    delivery->elements += elements;
    delivery->singles += i >= heading->entries[IN_DOUBLE] ? elements : 0;
  }
}

/* This rank's own blocks come first. */
int64_t arrivals_list(struct arrivals *arrivals, const struct planning *planning, int side,
                      int64_t slice, struct ref_list *list) {
  const struct layout *layout = planning->layout;
  const struct cut *ring = ring_of(layout, side);
  const int64_t step = step_of(layout, side, ring->mine, slice);
  struct traffic *traffic = &planning->load->side[side].traffic[step];
  traffic->arriving = arrivals->next;
  list->count = 0;
  int64_t elements = 0;
  for (int distance = 0; distance < ring->parts; distance++) {
    const int seat = (ring->mine + distance) % ring->parts;
    salvo_range *unread = &arrivals->unread[seat];
    if (unread->begin == unread->end || heading_at(arrivals, unread->begin)->slice != slice)
      continue;
    const struct manifest_heading *heading = heading_at(arrivals, unread->begin);
    unread->begin += bytes_under(heading);
    struct delivery delivery = {
        .peer = ring_peer(layout, side, seat), .step = step, .offset = elements};
    list_delivery(layout, side, heading, &delivery, list);
    elements += delivery.elements;
    if (distance > 0) traffic->arriving[traffic->arriving_count++] = delivery;
  }
  arrivals->next += traffic->arriving_count;
  return elements;
}
