/* OpenCL's functions. Its library is loaded at run time, so the same binary starts without it. */
#ifndef SALVO_ACC_OPENCL_API_H
#define SALVO_ACC_OPENCL_API_H

#include "base/status.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// clang-format off
#define OPENCL_FUNCTIONS(X) \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) \
  X(CreateContext) X(ReleaseContext) X(CreateCommandQueue) X(ReleaseCommandQueue) \
  X(Flush) X(Finish) \
  X(CreateBuffer) X(ReleaseMemObject) X(EnqueueMigrateMemObjects) \
  X(EnqueueMapBuffer) X(EnqueueUnmapMemObject) X(EnqueueReadBuffer) X(EnqueueWriteBuffer) \
  X(EnqueueMarkerWithWaitList) X(WaitForEvents) X(GetEventInfo) X(RetainEvent) X(ReleaseEvent) \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(ReleaseProgram) \
  X(GetProgramInfo) X(GetProgramBuildInfo) \
  X(CreateKernel) X(ReleaseKernel) X(GetKernelWorkGroupInfo) X(SetKernelArg) \
  X(EnqueueNDRangeKernel) X(GetEventProfilingInfo)
// clang-format on

/* So clFlush() is cl.Flush(). Filled once for the process, by the first opencl_load(). */
extern struct opencl_api {
#define DECLARE(name) __typeof__(cl##name) *(name);
  OPENCL_FUNCTIONS(DECLARE)
#undef DECLARE
} cl;

/* Fails, with the reason, where there is no library for OpenCL 1.2. */
salvo_status opencl_load(void);

/* As in "CL_OUT_OF_RESOURCES (OpenCL error -5)". It lasts until the thread's next call. */
const char *opencl_error_text(cl_int error);

/* For a refusal that the caller can live with. `action` completes "OpenCL cannot". */
salvo_status opencl_try(cl_int error, const char *action);

#endif
