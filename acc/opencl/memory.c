/* Device memory, pinned memory, and copies between them. */
#include "opencl/backend.h"

#include <stdlib.h>

/* OpenCL pins memory as a buffer on the host, which stays mapped. */
struct pinned {
  cl_mem buffer;
  void *memory;
  struct pinned *next;
};

static void *refuse(cl_mem buffer, cl_int error) {
  if (buffer) cl.ReleaseMemObject(buffer);
  set_message("%s", opencl_error_text(error));
  return NULL;
}

/* Drivers put off finding a buffer's memory until its first use. Moving it to the device makes them
 * do so now, when a refusal can be handled and the cost is booked as an allocation's. */
void *opencl_allocate(struct acc *acc, int64_t bytes) {
  const struct opencl *opencl = opencl_of(acc);
  cl_int error = CL_SUCCESS;
  cl_event moved = NULL;
  cl_mem buffer = cl.CreateBuffer(opencl->context, CL_MEM_READ_WRITE, (size_t)bytes, NULL, &error);
  if (error == CL_SUCCESS)
    error = cl.EnqueueMigrateMemObjects(opencl->side_queue, 1, &buffer,
                                        CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, &moved);
  if (error != CL_SUCCESS) return refuse(buffer, error);
  error = cl.WaitForEvents(1, &moved);
  cl.ReleaseEvent(moved);
  return error == CL_SUCCESS ? buffer : refuse(buffer, error);
}

void opencl_free(struct acc *acc, void *handle) {
  opencl_check(opencl_of(acc), cl.ReleaseMemObject(handle), "free memory");
}

void *opencl_allocate_pinned(struct acc *acc, int64_t bytes) {
  struct opencl *opencl = opencl_of(acc);
  struct pinned *pinned = calloc(1, sizeof *pinned);
  if (!pinned) return refuse(NULL, CL_OUT_OF_HOST_MEMORY);
  cl_int error = CL_SUCCESS;
  cl_mem buffer = cl.CreateBuffer(opencl->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                  (size_t)bytes, NULL, &error);
  if (error == CL_SUCCESS)
    pinned->memory =
        cl.EnqueueMapBuffer(opencl->side_queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                            (size_t)bytes, 0, NULL, NULL, &error);
  if (error != CL_SUCCESS) {
    free(pinned);
    return refuse(buffer, error);
  }
  pinned->buffer = buffer;
  pthread_mutex_lock(&opencl->lock);
  pinned->next = opencl->pinned;
  opencl->pinned = pinned;
  pthread_mutex_unlock(&opencl->lock);
  return pinned->memory;
}

void opencl_free_pinned(struct acc *acc, void *memory) {
  struct opencl *opencl = opencl_of(acc);
  pthread_mutex_lock(&opencl->lock);
  struct pinned **link = &opencl->pinned;
  while ((*link)->memory != memory) link = &(*link)->next;
  struct pinned *pinned = *link;
  *link = pinned->next;
  pthread_mutex_unlock(&opencl->lock);
  cl_int error =
      cl.EnqueueUnmapMemObject(opencl->side_queue, pinned->buffer, memory, 0, NULL, NULL);
  if (error == CL_SUCCESS) error = cl.Finish(opencl->side_queue);
  opencl_check(opencl, error, "free pinned memory");
  opencl_free(acc, pinned->buffer);
  free(pinned);
}

void opencl_upload(struct acc *acc, acc_stream *stream, struct acc_memory to, const void *from,
                   int64_t bytes) {
  struct opencl *opencl = opencl_of(acc);
  if (bytes == 0 || acc_has_failed(acc)) return;
  struct command command = opencl_begin_command(opencl, stream);
  const cl_int error =
      cl.EnqueueWriteBuffer(opencl->queue, to.handle, CL_FALSE, (size_t)to.offset, (size_t)bytes,
                            from, command.waits, command.wait_list, &command.done);
  opencl_end_command(opencl, stream, &command, error, "upload");
}

void opencl_download(struct acc *acc, acc_stream *stream, void *to, struct acc_memory from,
                     int64_t bytes) {
  struct opencl *opencl = opencl_of(acc);
  if (bytes == 0 || acc_has_failed(acc)) return;
  struct command command = opencl_begin_command(opencl, stream);
  const cl_int error =
      cl.EnqueueReadBuffer(opencl->queue, from.handle, CL_FALSE, (size_t)from.offset, (size_t)bytes,
                           to, command.waits, command.wait_list, &command.done);
  opencl_end_command(opencl, stream, &command, error, "download");
}
