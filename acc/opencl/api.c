#include "opencl/api.h"

#include "library.h"

#include <pthread.h>
#include <stdio.h>

struct opencl_api cl;
static char problem[MESSAGE_BYTES];

static void find(void *library, const char *name, void *function) {
  if (!library_find(library, name, function) && !*problem)
    snprintf(problem, sizeof problem, "the OpenCL library has no %s, so it is older than 1.2",
             name);
}

/* The library is never closed: drivers leave threads and exit handlers behind. */
static void load(void) {
  void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    snprintf(problem, sizeof problem, "no OpenCL library can be loaded (%.900s)", dlerror());
    return;
  }
#define FIND(name) find(library, "cl" #name, &cl.name);
  OPENCL_FUNCTIONS(FIND)
#undef FIND
}

salvo_status opencl_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return *problem ? FAIL(SALVO_ERROR_UNAVAILABLE, "%s", problem) : SALVO_SUCCESS;
}

/* OpenCL has no words for its errors. These are the ones that are not a caller's mistake. */
static const char *error_name(cl_int error) {
#define NAME(code)                                                                                 \
  case code:                                                                                       \
    return #code
  switch (error) {
    NAME(CL_DEVICE_NOT_AVAILABLE);
    NAME(CL_COMPILER_NOT_AVAILABLE);
    NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAME(CL_OUT_OF_RESOURCES);
    NAME(CL_OUT_OF_HOST_MEMORY);
    NAME(CL_BUILD_PROGRAM_FAILURE);
    NAME(CL_MAP_FAILURE);
    NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    NAME(CL_INVALID_BINARY);
    NAME(CL_INVALID_BUFFER_SIZE);
    NAME(CL_INVALID_WORK_GROUP_SIZE);
  default:
    return "a failure";
  }
#undef NAME
}

const char *opencl_error_text(cl_int error) {
  static _Thread_local char text[96];
  snprintf(text, sizeof text, "%s (OpenCL error %d)", error_name(error), (int)error);
  return text;
}

salvo_status opencl_try(cl_int error, const char *action) {
  if (error == CL_SUCCESS) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_UNAVAILABLE, "OpenCL cannot %s: %s", action, opencl_error_text(error));
}
