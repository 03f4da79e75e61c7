#include "comm/file.h"

#include "base/util.h"
#include "comm/mpi_handle.h"

#include <errno.h>
#include <stdio.h>

/* MPI's error classes say little, and Open MPI reports a full disk only by a short count. So each
 * caller clears errno first. */
static int cause(int otherwise) {
  return errno ? errno : otherwise;
}

/* MPI_COMM_SELF would be shared with the host's other threads. */
static int isolate(const struct comm *comm, MPI_Comm *alone) {
  MPI_Group self = MPI_GROUP_NULL;
  int code = MPI_Comm_group(MPI_COMM_SELF, &self);
  if (code != MPI_SUCCESS) return code;
  code = MPI_Comm_create_group(mpi_handle(comm), self, 0, alone);
  MPI_Group_free(&self);
  return code;
}

/* Each rank opens the file alone, as a collective open may hang if it fails on some. MPI gets the
 * descriptor's name in /proc, which cannot lead to another file meanwhile. Given the real name,
 * ROMIO would take a colon for a prefix, and Open MPI would leave lock files beside it, and overrun
 * a buffer if it is long. */
int comm_file_open(struct comm_file *file, const struct comm *comm, int descriptor, bool writes) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  MPI_Comm alone = MPI_COMM_NULL;
  MPI_File opened = MPI_FILE_NULL;
  MPI_Errhandler theirs = MPI_ERRHANDLER_NULL;
  if (isolate(comm, &alone) != MPI_SUCCESS) return EIO;
  /* A file inherits this handler, which the host may have made fatal. */
  MPI_File_get_errhandler(MPI_FILE_NULL, &theirs);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  const int code = MPI_File_open(alone, path, writes ? MPI_MODE_WRONLY : MPI_MODE_RDONLY,
                                 MPI_INFO_NULL, &opened);
  MPI_File_set_errhandler(MPI_FILE_NULL, theirs);
  MPI_Errhandler_free(&theirs);
  MPI_Comm_free(&alone);
  if (code != MPI_SUCCESS) return EIO;
  *file = (struct comm_file){true, (int)MPI_File_c2f(opened)};
  return 0;
}

/* Writes `outgoing`, or else reads into `incoming`. In pieces, as MPI counts in ints. */
static int transfer(const struct comm_file *file, int64_t offset, const char *outgoing,
                    char *incoming, int64_t bytes) {
  MPI_File handle = MPI_File_f2c(file->handle);
  int count = 0;
  for (int64_t done = 0; done < bytes; done += count) {
    const int piece = (int)min64(bytes - done, 1024 * MIB);
    MPI_Status status;
    errno = 0;
    const int code =
        outgoing
            ? MPI_File_write_at(handle, offset + done, outgoing + done, piece, MPI_BYTE, &status)
            : MPI_File_read_at(handle, offset + done, incoming + done, piece, MPI_BYTE, &status);
    if (code != MPI_SUCCESS || MPI_Get_count(&status, MPI_BYTE, &count) != MPI_SUCCESS)
      return cause(EIO);
    if (count <= 0) return cause(outgoing ? EIO : ENODATA);
  }
  return 0;
}

int comm_file_read(const struct comm_file *file, int64_t offset, void *data, int64_t bytes) {
  return transfer(file, offset, NULL, data, bytes);
}

int comm_file_write(const struct comm_file *file, int64_t offset, const void *data, int64_t bytes) {
  return transfer(file, offset, data, NULL, bytes);
}

int comm_file_close(struct comm_file *file, bool was_written) {
  if (!file->is_open) return 0;
  MPI_File handle = MPI_File_f2c(file->handle);
  file->is_open = false;
  errno = 0;
  /* EINVAL says that the file system has no such thing. */
  const int error =
      was_written && MPI_File_sync(handle) != MPI_SUCCESS && errno != EINVAL ? cause(EIO) : 0;
  errno = 0;
  return MPI_File_close(&handle) != MPI_SUCCESS && !error ? cause(EIO) : error;
}

salvo_status comm_reduce_lower_ranks(struct comm *comm, enum reduce_op how, int64_t *values,
                                     int count) {
  if (comm->size > 1)
    TRY(mpi_checked(MPI_Exscan(MPI_IN_PLACE, values, count, MPI_INT64_T,
                               how == REDUCE_SUM ? MPI_SUM : MPI_MAX, mpi_handle(comm)),
                    "scan"));
  if (comm->rank == 0) zero_bytes(values, count * SIZEOF(int64_t));
  return SALVO_SUCCESS;
}
