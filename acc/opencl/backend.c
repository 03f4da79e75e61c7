/* The back end's table. */
#include "opencl/backend.h"

bool opencl_check(struct opencl *opencl, cl_int error, const char *action) {
  if (error == CL_SUCCESS) return true;
  acc_fail(&opencl->acc, "OpenCL device %d failed to %s: %s", opencl->number, action,
           opencl_error_text(error));
  return false;
}

const struct acc_backend acc_opencl = {.id = SALVO_BACKEND_OPENCL,
                                       .look_for_gpu = opencl_look_for_gpu,
                                       .count = opencl_count,
                                       .describe = opencl_describe,
                                       .open = opencl_open,
                                       .close = opencl_close,
                                       .free_bytes = opencl_free_bytes,
                                       .allocate = opencl_allocate,
                                       .free = opencl_free,
                                       .allocate_pinned = opencl_allocate_pinned,
                                       .free_pinned = opencl_free_pinned,
                                       .create_stream = opencl_create_stream,
                                       .destroy_stream = opencl_destroy_stream,
                                       .create_event = opencl_create_event,
                                       .destroy_event = opencl_destroy_event,
                                       .record = opencl_record,
                                       .stream_await = opencl_stream_await,
                                       .host_await = opencl_host_await,
                                       .finish = opencl_finish,
                                       .kernel_seconds = opencl_kernel_seconds,
                                       .upload = opencl_upload,
                                       .download = opencl_download,
                                       .launch = opencl_launch,
                                       .compiler = &opencl_compiler};
