/* The build without MPI has one rank, which has nobody to share a file with. */
#include "comm/file.h"

#include "base/util.h"

#include <errno.h>

int comm_file_open(struct comm_file *file, const struct comm *comm, int descriptor, bool writes) {
  (void)file, (void)comm, (void)descriptor, (void)writes;
  return ENOSYS;
}

int comm_file_read(const struct comm_file *file, int64_t offset, void *data, int64_t bytes) {
  (void)file, (void)offset, (void)data, (void)bytes;
  return EBADF;
}

int comm_file_write(const struct comm_file *file, int64_t offset, const void *data, int64_t bytes) {
  (void)file, (void)offset, (void)data, (void)bytes;
  return EBADF;
}

int comm_file_close(struct comm_file *file, bool was_written) {
  (void)file, (void)was_written;
  return 0;
}

salvo_status comm_reduce_lower_ranks(struct comm *comm, enum reduce_op how, int64_t *values,
                                     int count) {
  (void)comm, (void)how;
  zero_bytes(values, count * SIZEOF(int64_t));
  return SALVO_SUCCESS;
}
