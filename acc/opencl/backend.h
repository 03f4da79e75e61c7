/* What the files of the OpenCL back end share. */
#ifndef SALVO_ACC_OPENCL_BACKEND_H
#define SALVO_ACC_OPENCL_BACKEND_H

#include "acc.h"
#include "opencl/api.h"

#include <pthread.h>

enum { LARGEST_GROUP = 128 }; /* threads in a work-group */

struct built_kernel {
  cl_kernel handle;
  int64_t group; /* threads in a work-group */
};

struct program {
  cl_program handle;
  struct built_kernel kernels[KERNELS];
};

struct opencl {
  struct acc acc;
  int number;
  cl_platform_id platform;
  cl_device_id device;
  int64_t largest_group;
  cl_context context;
  cl_command_queue queue;      /* for all streams; see streams.c */
  cl_command_queue side_queue; /* for taking memory, which must not wait for queued work */
  pthread_mutex_t lock;        /* over streams, events, the kernels' arguments and `pinned` */
  struct pinned *pinned;
  struct program index_program, value_programs[SALVO_COMPLEX_DOUBLE + 1];
};

static inline struct opencl *opencl_of(struct acc *acc) {
  return (struct opencl *)acc;
}

static inline struct program *opencl_program(struct opencl *opencl, struct acc_program which) {
  return which.has_type ? &opencl->value_programs[which.type] : &opencl->index_program;
}

/* backend.c: notes an error as the device's failure, and returns whether there was none. */
bool opencl_check(struct opencl *opencl, cl_int error, const char *action);

/* device.c */
salvo_status opencl_look_for_gpu(void);
salvo_status opencl_count(int *count);
salvo_status opencl_describe(int number, struct acc_info *info);
salvo_status opencl_open(int number, struct acc **acc);
void opencl_close(struct acc *acc);
int64_t opencl_free_bytes(struct acc *acc);
/* Empty if the driver does not say. A long text is cut. */
void opencl_device_text(cl_device_id device, cl_device_info what, char *text, size_t bytes);

/* memory.c */
void *opencl_allocate(struct acc *acc, int64_t bytes);
void opencl_free(struct acc *acc, void *handle);
void *opencl_allocate_pinned(struct acc *acc, int64_t bytes);
void opencl_free_pinned(struct acc *acc, void *memory);
void opencl_upload(struct acc *acc, acc_stream *stream, struct acc_memory to, const void *from,
                   int64_t bytes);
void opencl_download(struct acc *acc, acc_stream *stream, void *to, struct acc_memory from,
                     int64_t bytes);

/* streams.c */
acc_stream *opencl_create_stream(struct acc *acc, bool is_urgent);
void opencl_destroy_stream(struct acc *acc, acc_stream *stream);
acc_event *opencl_create_event(struct acc *acc, bool is_timed);
void opencl_destroy_event(struct acc *acc, acc_event *event);
void opencl_record(struct acc *acc, acc_stream *stream, acc_event *event);
void opencl_stream_await(struct acc *acc, acc_stream *stream, acc_event *event);
void opencl_host_await(struct acc *acc, acc_event *event);
void opencl_finish(struct acc *acc, acc_stream *stream);
double opencl_kernel_seconds(struct acc *acc, acc_event *before, acc_event *after);

/* The last three arguments of a call that queues a command on a stream. */
struct command {
  cl_uint waits;
  const cl_event *wait_list;
  cl_event done;
};

/* These bracket such a call, and hold the lock in between. */
struct command opencl_begin_command(struct opencl *opencl, const acc_stream *stream);
void opencl_end_command(struct opencl *opencl, acc_stream *stream, const struct command *command,
                        cl_int error, const char *action);

/* programs.c */
extern const struct acc_compiler opencl_compiler;
void opencl_release_program(struct program *program);

/* launch.c */
void opencl_launch(struct acc *acc, acc_stream *stream, const struct acc_launch *launch);

#endif
