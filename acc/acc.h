/* What salvo needs from a device. A back end holds no policy: pools, budgets and scheduling are in
 * src/device. Any thread may call, and finds its current device as it left it.
 *
 * Calls that return nothing note their first failure in `struct acc`. It stays, as most failures
 * leave a device unusable. Refused memory is no such failure. */
#ifndef SALVO_ACC_ACC_H
#define SALVO_ACC_ACC_H

#include "base/element.h"

#include <stdatomic.h>

typedef struct acc_stream acc_stream;
typedef struct acc_event acc_event;

/* Not a pointer, which OpenCL does not have. The offset is in bytes. */
struct acc_memory {
  void *handle;
  int64_t offset;
};

static inline struct acc_memory acc_at(struct acc_memory memory, int64_t bytes) {
  return (struct acc_memory){memory.handle, memory.offset + bytes};
}

/* On the host, memory is a pointer with an offset. With a NULL pointer, the offset is the address.
 */
static inline struct acc_memory host_memory_at(const void *pointer) {
  return (struct acc_memory){(void *)pointer, 0};
}

static inline void *host_address(struct acc_memory memory, int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): adding to NULL would be undefined
  return (void *)((uintptr_t)memory.handle + (uintptr_t)(memory.offset + offset));
}

#define ARRAY(type) struct acc_memory
#include "arguments.h"

enum { ACC_NAME_BYTES = 128, ACC_KEY_BYTES = 2048 };

struct acc_info {
  char name[ACC_NAME_BYTES];
  uint64_t identity; /* equal for one device in all processes of a node */
  bool is_gpu;
  int64_t memory_bytes;
  int64_t largest_allocation, alignment; /* of device and of pinned memory, in bytes */
  bool has_tensor_cores;                 /* for double precision */
  bool has_slow_tensor_cores; /* whose peak in double precision is below that of plain floats */
  bool has_ordered_allocator;
};

/* What multiplies blocks: the kernel that all back ends have, tensor cores, or a vendor's BLAS. */
enum kernel_family { FAMILY_FMA, FAMILY_TENSOR, FAMILY_LARGE, FAMILIES };

#define KERNEL_NAME(name) KERNEL_##name,
enum kernel {
  INDEX_KERNELS(KERNEL_NAME) FIRST_VALUE_KERNEL,
  LAST_INDEX_KERNEL = FIRST_VALUE_KERNEL - 1,
  VALUE_KERNELS(KERNEL_NAME) KERNELS,
  /* Takes the arguments of KERNEL_multiply. An item is a layer of a group. */
  KERNEL_tensor = KERNELS
};
#undef KERNEL_NAME

struct acc_launch {
  enum kernel kernel;
  salvo_type type; /* for those that have one */
  const void *arguments;
};

/* A launch's arguments as a device takes them. The words of the arrays hold their offsets. */
struct acc_words {
  int arrays;
  void *handles[MOST_ARRAYS];
  int64_t words[MOST_WORDS];
  int64_t threads;
};

struct acc_words acc_words_of(const struct acc_launch *launch);

/* c += a b^T, all column-major. */
struct acc_gemm {
  salvo_type type;
  int32_t m, n, k, lda, ldb, ldc;
  struct acc_memory a, b, c;
};

/* An open device. A back end's own struct starts with this one. */
struct acc {
  const struct acc_backend *call;
  atomic_int failures;
  char failure[MESSAGE_BYTES]; /* the first; read it once the threads have joined */
};

PRINTF_LIKE(2) void acc_fail(struct acc *acc, const char *format, ...);

static inline bool acc_has_failed(const struct acc *acc) {
  return atomic_load(&acc->failures) > 0;
}

/* The kernels of one type, or those that have none. */
struct acc_program {
  bool has_type;
  salvo_type type;
};

/* A compiled program. Its bytes come from malloc(). */
struct acc_binary {
  unsigned char *bytes;
  int64_t count;
};

/* For kernels that are built at run time: a program is compiled, or restored from what was saved
 * under the same key, before it runs. One thread at a time. A failure here is not the device's. */
struct acc_compiler {
  /* Names the device, the driver and the source. */
  void (*identify)(struct acc *acc, struct acc_program program, char key[ACC_KEY_BYTES]);
  salvo_status (*compile)(struct acc *acc, struct acc_program program);
  salvo_status (*save)(struct acc *acc, struct acc_program program, struct acc_binary *binary);
  salvo_status (*restore)(struct acc *acc, struct acc_program program, struct acc_binary binary);
};

/* What is marked as optional is NULL in a back end that lacks it. */
struct acc_backend {
  salvo_backend id;
  /* Optional. Fails, with the reason, where it is plain without loading a driver that the machine
   * has no GPU. */
  salvo_status (*look_for_gpu)(void);
  /* Fails, with the reason, when there is no device: with SALVO_ERROR_DEVICE if there is one that
   * the driver cannot offer. */
  salvo_status (*count)(int *count);
  /* Optional. Which of the `count` devices the host code has chosen, or -1. */
  int (*hosts_choice)(int count);
  /* Fails, with the reason, when the device is unusable. */
  salvo_status (*describe)(int number, struct acc_info *info);
  salvo_status (*open)(int number, struct acc **acc);
  void (*close)(struct acc *acc);
  int64_t (*free_bytes)(struct acc *acc); /* -1 if the driver does not say */

  /* Those that take memory return NULL, with the driver's words as the message, when refused. */
  void *(*allocate)(struct acc *acc, int64_t bytes);
  void (*free)(struct acc *acc, void *handle);
  void *(*allocate_pinned)(struct acc *acc, int64_t bytes);
  void (*free_pinned)(struct acc *acc, void *memory);

  /* Optional, by has_ordered_allocator. The driver's own pool, whose calls take effect in a
   * stream's order. It keeps up to `kept` bytes for reuse. Setting it up again changes only that.
   * Wait for the stream before trimming. */
  salvo_status (*set_up_ordered)(struct acc *acc, int64_t kept);
  void *(*allocate_ordered)(struct acc *acc, acc_stream *stream, int64_t bytes);
  void (*free_ordered)(struct acc *acc, acc_stream *stream, void *handle);
  void (*trim_ordered)(struct acc *acc);
  int64_t (*ordered_bytes)(struct acc *acc); /* that it holds now, in use or not */

  /* An event that was never recorded counts as reached. Creating gives NULL for lack of memory,
   * which is not the device's failure. The destroyers ignore NULL. An urgent stream's kernels may
   * overtake the others'. */
  acc_stream *(*create_stream)(struct acc *acc, bool is_urgent);
  void (*destroy_stream)(struct acc *acc, acc_stream *stream);
  acc_event *(*create_event)(struct acc *acc, bool is_timed);
  void (*destroy_event)(struct acc *acc, acc_event *event);
  void (*record)(struct acc *acc, acc_stream *stream, acc_event *event);
  void (*stream_await)(struct acc *acc, acc_stream *stream, acc_event *event);
  void (*host_await)(struct acc *acc, acc_event *event);
  void (*finish)(struct acc *acc, acc_stream *stream);
  /* Of the one kernel between two timed events, which have been reached. */
  double (*kernel_seconds)(struct acc *acc, acc_event *before, acc_event *after);

  /* All that follows is queued. Host memory, pinned or not, is busy until the stream gets there. */
  void (*upload)(struct acc *acc, acc_stream *stream, struct acc_memory to, const void *from,
                 int64_t bytes);
  void (*download)(struct acc *acc, acc_stream *stream, void *to, struct acc_memory from,
                   int64_t bytes);
  void (*launch)(struct acc *acc, acc_stream *stream, const struct acc_launch *launch);

  const struct acc_compiler *compiler; /* optional */

  /* Optional. A vendor's BLAS, which is loaded before its first use and stays with one stream. */
  salvo_status (*load_blas)(struct acc *acc, acc_stream *stream);
  void (*gemm)(struct acc *acc, const struct acc_gemm *gemm);

  /* Optional. For a CUDA-aware MPI: it takes this pointer, and needs the device to be the calling
   * thread's current one. Leaving takes what entering returned. */
  void *(*address)(struct acc_memory memory);
  void *(*enter)(struct acc *acc);
  void (*leave)(struct acc *acc, void *previous);

  /* Optional. Named ranges for the vendor's profiler. */
  void (*start_range)(const char *name);
  void (*stop_range)(void);
};

/* NULL for one that is not built in. */
const struct acc_backend *acc_backend(salvo_backend id);

#endif
