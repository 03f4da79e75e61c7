#include "comm/comm.h"

#include "base/util.h"
#include "comm/mpi_handle.h"

#include <limits.h>
#include <stdlib.h>

enum { DATA_TAG, NOTICE_TAG };
enum { REQUESTS_PER_PEER = 4 };

struct transport {
  MPI_Comm comm;
  MPI_Op mixed;
  int first_error; /* of the transfers since the last wait */
  int pending;
  MPI_Request *requests; /* enough that starting a transfer cannot fail */
  /* By peer. The complement shows a garbled size before memory is taken for it. */
  struct notice {
    int64_t bytes, complement;
  } notices[];
};

MPI_Comm mpi_handle(const struct comm *comm) {
  return comm->transport->comm;
}

salvo_status mpi_checked(int code, const char *action) {
  if (code == MPI_SUCCESS) return SALVO_SUCCESS;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, text, &length);
  return FAIL(SALVO_ERROR_COMMUNICATION, "MPI failed to %s: %s", action, text);
}

/* Any thread may make these queries, at any level. */
static salvo_status check_thread(void) {
  int finalized = 0, level = MPI_THREAD_SINGLE, is_main = 0;
  MPI_Finalized(&finalized);
  if (finalized) return SALVO_SUCCESS;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (is_main || level >= MPI_THREAD_SERIALIZED) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_ARGUMENT,
              "a collective call from a thread other than the one that initialised MPI needs "
              "MPI_THREAD_SERIALIZED, but MPI provides %s",
              level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED");
}

salvo_status comm_check_thread(const struct comm *comm) {
  return comm->transport ? check_thread() : SALVO_SUCCESS;
}

static salvo_status find_communicator(int handle, MPI_Comm *comm) {
  int initialized = 0, finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (!initialized || finalized)
    return FAIL(SALVO_ERROR_ARGUMENT, "an MPI context needs MPI to be initialised");
  TRY(check_thread());
  *comm = MPI_Comm_f2c(handle);
  /* Open MPI turns an unknown handle into a null pointer. */
  if (*comm == MPI_COMM_NULL || *comm == (MPI_Comm)0)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not the Fortran handle of a communicator", handle);
  return SALVO_SUCCESS;
}

/* A value that is to be maximised travels as its complement, and so shows that by its sign. */
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void mix(void *theirs, void *ours, int *count, MPI_Datatype *type) {
  (void)type;
  const int64_t *from = theirs;
  int64_t *to = ours;
  for (int i = 0; i < *count; i++) to[i] = to[i] < 0 ? min64(to[i], from[i]) : to[i] + from[i];
}

salvo_status comm_open(struct comm *comm, const int *communicator) {
  *comm = (struct comm){.size = 1};
  if (!communicator) return SALVO_SUCCESS;
  MPI_Comm theirs = MPI_COMM_NULL, ours = MPI_COMM_NULL;
  int rank = 0, size = 0;
  TRY(find_communicator(*communicator, &theirs));
  TRY(mpi_checked(MPI_Comm_size(theirs, &size), "count the ranks"));
  if (size == 1) return SALVO_SUCCESS;
  TRY(mpi_checked(MPI_Comm_dup(theirs, &ours), "duplicate the communicator"));
  MPI_Comm_set_errhandler(ours, MPI_ERRORS_RETURN);
  MPI_Comm_rank(ours, &rank);

  struct transport *transport =
      malloc(sizeof *transport +
             (size_t)size * (sizeof(struct notice) + REQUESTS_PER_PEER * sizeof(MPI_Request)));
  MPI_Op mixed = MPI_OP_NULL;
  int all_have_one = transport && MPI_Op_create(mix, true, &mixed) == MPI_SUCCESS;
  const salvo_status status = mpi_checked(
      MPI_Allreduce(MPI_IN_PLACE, &all_have_one, 1, MPI_INT, MPI_MIN, ours), "reduce a status");
  if (status != SALVO_SUCCESS || !all_have_one || !transport) {
    free(transport);
    if (mixed != MPI_OP_NULL) MPI_Op_free(&mixed);
    MPI_Comm_free(&ours);
    TRY(status);
    return FAIL(SALVO_ERROR_MEMORY, "a rank has no memory for %d MPI requests",
                REQUESTS_PER_PEER * size);
  }
  *transport = (struct transport){.comm = ours,
                                  .mixed = mixed,
                                  .first_error = MPI_SUCCESS,
                                  .requests = (void *)(transport->notices + size)};
  *comm =
      (struct comm){.rank = rank, .size = size, .largest_count = INT_MAX, .transport = transport};
  return SALVO_SUCCESS;
}

void comm_close(struct comm *comm) {
  if (!comm->transport) return;
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (!finalized) MPI_Op_free(&comm->transport->mixed);
  if (!finalized) MPI_Comm_free(&comm->transport->comm);
  free(comm->transport);
  comm->transport = NULL;
}

/* MPI counts in ints, so a larger message travels as one item of a derived type. */
struct message {
  MPI_Datatype type;
  int count;
};

static int describe(const struct comm *comm, int64_t bytes, struct message *message) {
  const bool fits = bytes <= comm->largest_count;
  *message = (struct message){MPI_BYTE, fits ? (int)bytes : 0};
  if (fits) return MPI_SUCCESS;
  const int piece = comm->largest_count / 2 + 1;
  int counts[2] = {(int)(bytes / piece), (int)(bytes % piece)};
  MPI_Aint offsets[2] = {0, (MPI_Aint)(bytes - counts[1])};
  MPI_Datatype types[2] = {MPI_DATATYPE_NULL, MPI_BYTE};
  int code = MPI_Type_contiguous(piece, MPI_BYTE, &types[0]);
  if (code != MPI_SUCCESS) return code;
  code = MPI_Type_create_struct(2, counts, offsets, types, &message->type);
  MPI_Type_free(&types[0]);
  message->count = 1;
  return code == MPI_SUCCESS ? MPI_Type_commit(&message->type) : code;
}

/* MPI keeps the type alive for a transfer that is under way. */
static void forget(struct message *message) {
  if (message->type != MPI_BYTE) MPI_Type_free(&message->type);
}

/* In pieces, as MPI counts in ints and takes a buffer of the same size. */
static salvo_status reduce(struct comm *comm, MPI_Op op, void *values, int64_t count,
                           MPI_Datatype type, int64_t each) {
  TRY(comm_check_thread(comm));
  const int64_t piece = min64(1 << 22, comm->largest_count);
  for (int64_t done = 0; comm->transport && done < count; done += piece)
    TRY(mpi_checked(MPI_Allreduce(MPI_IN_PLACE, (char *)values + done * each,
                                  (int)min64(count - done, piece), type, op, comm->transport->comm),
                    "reduce"));
  return SALVO_SUCCESS;
}

salvo_status comm_sum_floats(struct comm *comm, float *values, int64_t count) {
  return reduce(comm, MPI_SUM, values, count, MPI_FLOAT, sizeof *values);
}

salvo_status comm_or_bytes(struct comm *comm, void *data, int64_t bytes) {
  return reduce(comm, MPI_BOR, data, bytes, MPI_BYTE, 1);
}

salvo_status comm_reduce_integers(struct comm *comm, enum reduce_op how, int64_t *values,
                                  int64_t count) {
  return reduce(comm, how == REDUCE_SUM ? MPI_SUM : MPI_MAX, values, count, MPI_INT64_T,
                sizeof *values);
}

salvo_status comm_reduce_mixed(struct comm *comm, int64_t *values, int64_t maxima, int64_t count) {
  if (!comm->transport) return SALVO_SUCCESS;
  for (int64_t i = 0; i < maxima; i++) values[i] = ~values[i];
  const salvo_status status =
      reduce(comm, comm->transport->mixed, values, count, MPI_INT64_T, sizeof *values);
  for (int64_t i = 0; i < maxima; i++) values[i] = ~values[i];
  return status;
}

salvo_status comm_reduce_reals(struct comm *comm, enum reduce_op how, double *values,
                               int64_t count) {
  return reduce(comm, how == REDUCE_SUM ? MPI_SUM : MPI_MAX, values, count, MPI_DOUBLE,
                sizeof *values);
}

salvo_status comm_broadcast(struct comm *comm, void *data, int64_t bytes, int root) {
  if (!comm->transport) return SALVO_SUCCESS;
  struct message message;
  int code = describe(comm, bytes, &message);
  if (code == MPI_SUCCESS)
    code = MPI_Bcast(data, message.count, message.type, root, comm->transport->comm);
  forget(&message);
  return mpi_checked(code, "broadcast");
}

salvo_status comm_all_to_all(struct comm *comm, int64_t *values) {
  if (!comm->transport) return SALVO_SUCCESS;
  return mpi_checked(
      MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, values, 1, MPI_INT64_T, comm->transport->comm),
      "exchange sizes");
}

salvo_status comm_count_on_node(struct comm *comm, uint64_t key, int *place, int *count) {
  *place = 0;
  *count = 1;
  if (!comm->transport) return SALVO_SUCCESS;
  MPI_Comm node = MPI_COMM_NULL, alike = MPI_COMM_NULL;
  TRY(mpi_checked(MPI_Comm_split_type(comm->transport->comm, MPI_COMM_TYPE_SHARED, comm->rank,
                                      MPI_INFO_NULL, &node),
                  "find the ranks on this node"));
  const int code = MPI_Comm_split(node, (int)(key % INT_MAX), comm->rank, &alike);
  MPI_Comm_free(&node);
  TRY(mpi_checked(code, "group the ranks on this node"));
  MPI_Comm_rank(alike, place);
  MPI_Comm_size(alike, count);
  return mpi_checked(MPI_Comm_free(&alike), "free a communicator");
}

void comm_find_in_world(int *rank, int *size) {
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
}

/* These extensions are in different headers, and not in every build. */
// NOLINTBEGIN(readability-redundant-declaration)
extern int MPIX_Query_cuda_support(void) __attribute__((weak));
extern int MPIX_GPU_query_support(int gpu_type, int *is_supported) __attribute__((weak));
// NOLINTEND(readability-redundant-declaration)

/* The number after `name`, if the library's version begins with that, or else 0. */
static long major_version(const char *version, const char *name) {
  return strncmp(version, name, strlen(name)) == 0 ? strtol(version + strlen(name), NULL, 10) : 0;
}

/* Only these libraries answer for the run, and not just for how they were built. MPICH's
 * MPIX_Query_cuda_support() is avoided, as it has had a wrong assertion. */
bool comm_takes_cuda_memory(const struct comm *comm) {
  enum { MPICH_TYPE_CUDA = 0 };
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0, is_supported = 0;
  if (!comm->transport || MPI_Get_library_version(version, &length) != MPI_SUCCESS) return false;
  if (major_version(version, "Open MPI v") >= 5)
    return MPIX_Query_cuda_support && MPIX_Query_cuda_support() == 1;
  const char *cray_switch = getenv("MPICH_GPU_SUPPORT_ENABLED");
  const bool is_trusted = strstr(version, "CRAY MPICH")
                              ? cray_switch && strcmp(cray_switch, "1") == 0
                              : major_version(version, "MPICH Version:") >= 4;
  return is_trusted && MPIX_GPU_query_support &&
         MPIX_GPU_query_support(MPICH_TYPE_CUDA, &is_supported) == MPI_SUCCESS && is_supported;
}

static void note(struct transport *transport, int code) {
  if (transport->first_error == MPI_SUCCESS) transport->first_error = code;
}

static void start_send(struct comm *comm, int peer, int tag, const void *data, int64_t bytes) {
  struct transport *transport = comm->transport;
  struct message message;
  int code = describe(comm, bytes, &message);
  if (code == MPI_SUCCESS)
    code = MPI_Isend(data, message.count, message.type, peer, tag, transport->comm,
                     &transport->requests[transport->pending]);
  forget(&message);
  transport->pending += code == MPI_SUCCESS;
  note(transport, code);
  comm->bytes_sent += bytes;
  comm->messages_sent++;
}

/* Without a request, it waits. */
static int receive(struct comm *comm, int peer, void *data, int64_t bytes, MPI_Request *request) {
  MPI_Comm ours = comm->transport->comm;
  struct message message;
  int code = describe(comm, bytes, &message);
  if (code == MPI_SUCCESS)
    code = request ? MPI_Irecv(data, message.count, message.type, peer, DATA_TAG, ours, request)
                   : MPI_Recv(data, message.count, message.type, peer, DATA_TAG, ours,
                              MPI_STATUS_IGNORE);
  forget(&message);
  note(comm->transport, code);
  return code;
}

void comm_send(struct comm *comm, int peer, const void *data, int64_t bytes) {
  if (bytes > 0) start_send(comm, peer, DATA_TAG, data, bytes);
}

void comm_receive(struct comm *comm, int peer, void *data, int64_t bytes) {
  struct transport *transport = comm->transport;
  if (bytes > 0 &&
      receive(comm, peer, data, bytes, &transport->requests[transport->pending]) == MPI_SUCCESS)
    transport->pending++;
}

void comm_offer(struct comm *comm, int peer, const void *data, int64_t bytes) {
  struct notice *notice = &comm->transport->notices[peer];
  *notice = (struct notice){bytes, ~bytes};
  if (bytes <= SMALL_OFFER_BYTES)
    start_send(comm, peer, DATA_TAG, data, bytes);
  else
    start_send(comm, peer, NOTICE_TAG, notice, sizeof *notice);
}

salvo_status comm_look_at_offer(struct comm *comm, int peer, int64_t *bytes, bool *is_announced) {
  MPI_Comm ours = comm->transport->comm;
  MPI_Status seen;
  *bytes = 0;
  TRY(mpi_checked(MPI_Probe(peer, MPI_ANY_TAG, ours, &seen), "wait for a message"));
  *is_announced = seen.MPI_TAG == NOTICE_TAG;
  if (!*is_announced) {
    int count = 0;
    TRY(mpi_checked(MPI_Get_count(&seen, MPI_BYTE, &count), "measure a message"));
    *bytes = count;
    return SALVO_SUCCESS;
  }
  struct notice notice = {0, 0};
  TRY(mpi_checked(
      MPI_Recv(&notice, sizeof notice, MPI_BYTE, peer, NOTICE_TAG, ours, MPI_STATUS_IGNORE),
      "receive a size"));
  if (notice.bytes != ~notice.complement)
    return FAIL(SALVO_ERROR_COMMUNICATION,
                "a garbled message from rank %d announces %" PRId64 " bytes", peer, notice.bytes);
  *bytes = notice.bytes;
  return SALVO_SUCCESS;
}

void comm_discard(struct comm *comm, int peer, int64_t bytes) {
  char bin[SMALL_OFFER_BYTES];
  receive(comm, peer, bin, min64(bytes, sizeof bin), NULL);
}

bool comm_progress(struct comm *comm) {
  struct transport *transport = comm->transport;
  if (!transport) return true;
  for (int done = 1; done && transport->pending > 0; transport->pending -= done != 0) {
    done = 0;
    note(transport,
         MPI_Test(&transport->requests[transport->pending - 1], &done, MPI_STATUS_IGNORE));
  }
  return transport->pending == 0;
}

salvo_status comm_wait(struct comm *comm) {
  struct transport *transport = comm->transport;
  if (!transport) return SALVO_SUCCESS;
  /* One by one, so that none is left using its buffer when another fails. */
  for (; transport->pending > 0; transport->pending--)
    note(transport, MPI_Wait(&transport->requests[transport->pending - 1], MPI_STATUS_IGNORE));
  const int code = transport->first_error;
  transport->first_error = MPI_SUCCESS;
  return mpi_checked(code, "transfer blocks");
}
