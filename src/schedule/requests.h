/* Block requests: a rank asks the holder of a panel for only those blocks that take part in one of
 * its products.
 *
 * A request has one cutoff for each inner block k. The holder and the receiver apply the same
 * request to the same index, so they agree on where each value lies in the message. */
#ifndef SALVO_SCHEDULE_REQUESTS_H
#define SALVO_SCHEDULE_REQUESTS_H

#include "schedule/layout.h"

/* The requests for one operand, in a ring of more than one rank. A message of requests covers all
 * slices of one holder. */
struct requests {
  const struct workload *load;
  int side;
  struct ring ring;
  int64_t *first;    /* by slice: where its request starts in a message */
  int64_t *length;   /* of a message, by its holder's seat */
  int32_t **sent;    /* this rank's own messages, by holder */
  int32_t *received; /* the other ranks' messages, by their seat */
  struct panel part; /* room for requests_select() */
};

/* Takes the memory, and writes this rank's requests. The workload has the whole indices. */
salvo_status requests_write(struct requests *requests, int side, const struct layout *layout,
                            const struct workload *load, struct scope *scope);

/* Collective in the ring; the status is this rank's own. */
salvo_status requests_exchange(const struct requests *requests, const struct layout *layout);

/* Leaves only the requested blocks in the indices of the panels that will arrive. */
void requests_apply(const struct requests *requests, struct panel_set *set);

/* The number of elements that the rank in a seat has requested of a local panel. */
int64_t requests_elements(const struct requests *requests, int64_t slice, int seat);

/* The index of those blocks, with offsets without gaps. It lasts until the next call. */
struct panel requests_select(const struct requests *requests, int64_t slice, int seat);

#endif
