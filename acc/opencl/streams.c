/* Streams and events. OpenCL leaves it undefined when two queues use one buffer at once, and all
 * streams work in the pool's few slabs. So they share one queue, out of order where the device can,
 * and a stream is a chain of commands that each wait for the one before. */
#include "opencl/backend.h"

#include <stdlib.h>

/* Both hold a reference to the latest command before them, or NULL for none. */
struct acc_stream {
  cl_event latest;
};

struct acc_event {
  cl_event latest;
};

static cl_event retained(cl_event event) {
  if (event) cl.RetainEvent(event);
  return event;
}

/* Takes over a reference to `event`. */
static void replace(cl_event *holder, cl_event event) {
  if (*holder) cl.ReleaseEvent(*holder);
  *holder = event;
}

acc_stream *opencl_create_stream(struct acc *acc, bool is_urgent) {
  (void)acc, (void)is_urgent;
  return calloc(1, sizeof(acc_stream));
}

acc_event *opencl_create_event(struct acc *acc, bool is_timed) {
  (void)acc, (void)is_timed;
  return calloc(1, sizeof(acc_event));
}

void opencl_destroy_stream(struct acc *acc, acc_stream *stream) {
  (void)acc;
  if (stream) replace(&stream->latest, NULL);
  free(stream);
}

void opencl_destroy_event(struct acc *acc, acc_event *event) {
  (void)acc;
  if (event) replace(&event->latest, NULL);
  free(event);
}

struct command opencl_begin_command(struct opencl *opencl, const acc_stream *stream) {
  pthread_mutex_lock(&opencl->lock);
  return stream->latest ? (struct command){1, &stream->latest, NULL} : (struct command){0};
}

void opencl_end_command(struct opencl *opencl, acc_stream *stream, const struct command *command,
                        cl_int error, const char *action) {
  if (opencl_check(opencl, error, action)) replace(&stream->latest, command->done);
  pthread_mutex_unlock(&opencl->lock);
}

/* Until the flush, a driver need not start on it. */
void opencl_record(struct acc *acc, acc_stream *stream, acc_event *event) {
  struct opencl *opencl = opencl_of(acc);
  if (!stream || !event) return;
  pthread_mutex_lock(&opencl->lock);
  replace(&event->latest, retained(stream->latest));
  pthread_mutex_unlock(&opencl->lock);
  opencl_check(opencl, cl.Flush(opencl->queue), "start its work");
}

void opencl_stream_await(struct acc *acc, acc_stream *stream, acc_event *event) {
  struct opencl *opencl = opencl_of(acc);
  if (!stream || !event) return;
  struct command command = opencl_begin_command(opencl, stream);
  const cl_event both[] = {stream->latest, event->latest};
  cl_int error = CL_SUCCESS;
  if (both[0] && both[1] && both[0] != both[1])
    error = cl.EnqueueMarkerWithWaitList(opencl->queue, 2, both, &command.done);
  else
    command.done = retained(both[0] ? both[0] : both[1]);
  opencl_end_command(opencl, stream, &command, error, "order two streams");
}

/* Without the lock, so that other threads go on queueing. */
static void await(struct opencl *opencl, const cl_event *holder) {
  pthread_mutex_lock(&opencl->lock);
  cl_event event = retained(*holder);
  pthread_mutex_unlock(&opencl->lock);
  if (!event) return;
  const cl_int error = cl.WaitForEvents(1, &event);
  /* A command that failed has the cause as its status. */
  cl_int status = CL_COMPLETE;
  cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  opencl_check(opencl, status < 0 ? status : error, "finish its work");
  cl.ReleaseEvent(event);
}

void opencl_host_await(struct acc *acc, acc_event *event) {
  if (event) await(opencl_of(acc), &event->latest);
}

void opencl_finish(struct acc *acc, acc_stream *stream) {
  struct opencl *opencl = opencl_of(acc);
  if (stream) await(opencl, &stream->latest);
  /* A failure may have cut a chain, and what lies before the cut still uses memory. */
  if (acc_has_failed(acc)) cl.Finish(opencl->queue);
}

/* The later event is the kernel's own, and has both times. */
double opencl_kernel_seconds(struct acc *acc, acc_event *before, acc_event *after) {
  (void)acc, (void)before;
  cl_ulong start = 0, end = 0;
  cl.GetEventProfilingInfo(after->latest, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  cl.GetEventProfilingInfo(after->latest, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  return start > 0 && end > start ? 1e-9 * (double)(end - start) : 0;
}
