#include "io/funnel.h"

#include "base/util.h"

salvo_status funnel_open(struct funnel *funnel, struct comm *comm, const char *path) {
  funnel->comm = comm;
  return comm->rank == 0 ? output_open(&funnel->output, path) : SALVO_SUCCESS;
}

static bool wait_for_transfer(struct funnel *funnel) {
  const salvo_status status = comm_wait(funnel->comm);
  if (funnel->status == SALVO_SUCCESS) funnel->status = status;
  return status == SALVO_SUCCESS;
}

static void hand_over(struct funnel *funnel) {
  if (funnel->comm->rank == 0) {
    output_write(&funnel->output, funnel->parcel.bytes, funnel->parcel.length);
  } else {
    comm_send(funnel->comm, 0, &funnel->parcel, sizeof funnel->parcel);
    wait_for_transfer(funnel);
  }
  funnel->parcel.length = 0;
}

void funnel_write(struct funnel *funnel, const void *data, int64_t bytes) {
  struct parcel *parcel = &funnel->parcel;
  for (int64_t done = 0, length = 0; done < bytes; done += length) {
    length = min64(bytes - done, FUNNEL_BYTES - parcel->length);
    copy_bytes(parcel->bytes + parcel->length, (const char *)data + done, length);
    parcel->length += length;
    if (parcel->length == FUNNEL_BYTES) hand_over(funnel);
  }
}

void funnel_end_round(struct funnel *funnel) {
  struct comm *comm = funnel->comm;
  if (funnel->parcel.length > 0) hand_over(funnel);
  if (comm->rank != 0) hand_over(funnel);
  for (int peer = 1; comm->rank == 0 && peer < comm->size;) {
    comm_receive(comm, peer, &funnel->parcel, sizeof funnel->parcel);
    if (wait_for_transfer(funnel) && funnel->parcel.length > 0)
      hand_over(funnel);
    else
      peer++;
  }
  funnel->parcel.length = 0;
}

salvo_status funnel_close(struct funnel *funnel, salvo_status status) {
  status = comm_agree(funnel->comm, status != SALVO_SUCCESS ? status : funnel->status);
  return comm_agree(funnel->comm, output_close(&funnel->output, status));
}
