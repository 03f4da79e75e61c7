/* Building programs, from source or from a binary, and making their kernels. */
#include "opencl/backend.h"

#include <stdio.h>
#include <stdlib.h>

/* All kernels, as CMakeLists.txt joins them. */
extern const unsigned char opencl_source[];

struct options {
  char text[160];
};

static struct options options_for(struct acc_program which) {
  const salvo_type type = which.has_type ? which.type : SALVO_DOUBLE;
  struct options options;
  snprintf(options.text, sizeof options.text, "-cl-std=CL1.2 -w -DReal=%s -DPARTS=%d -DKERNELS=%s",
           type_is_double(type) ? "double" : "float", type_parts(type),
           which.has_type ? "VALUE_KERNELS" : "INDEX_KERNELS");
  return options;
}

static void identify(struct acc *acc, struct acc_program which, char key[ACC_KEY_BYTES]) {
  const struct opencl *opencl = opencl_of(acc);
  char platform[512] = "", vendor[256], name[256], version[256], driver[256];
  cl.GetPlatformInfo(opencl->platform, CL_PLATFORM_VERSION, sizeof platform - 1, platform, NULL);
  opencl_device_text(opencl->device, CL_DEVICE_VENDOR, vendor, sizeof vendor);
  opencl_device_text(opencl->device, CL_DEVICE_NAME, name, sizeof name);
  opencl_device_text(opencl->device, CL_DEVICE_VERSION, version, sizeof version);
  opencl_device_text(opencl->device, CL_DRIVER_VERSION, driver, sizeof driver);
  snprintf(key, ACC_KEY_BYTES,
           "platform %s\ndevice %s, %s, %s\ndriver %s\noptions %s\nsource %016" PRIx64 "\n",
           platform, vendor, name, version, driver, options_for(which).text,
           fingerprint_bytes(0, opencl_source, (int64_t)strlen((const char *)opencl_source)));
}

/* ---- Kernels ---- */

/* Its groups are the largest power of two that the device and the kernel's registers allow. */
static salvo_status make_kernel(const struct opencl *opencl, struct program *program, int number) {
#define NAME(name) "run_" #name,
  static const char *const names[] = {INDEX_KERNELS(NAME) VALUE_KERNELS(NAME)};
  struct built_kernel *kernel = &program->kernels[number];
  cl_int error = CL_SUCCESS;
  size_t limit = 0;
  kernel->handle = cl.CreateKernel(program->handle, names[number], &error);
  if (error == CL_SUCCESS)
    error = cl.GetKernelWorkGroupInfo(kernel->handle, opencl->device, CL_KERNEL_WORK_GROUP_SIZE,
                                      sizeof limit, &limit, NULL);
  TRY(opencl_try(error, "create a kernel"));
  const int64_t allowed = max64(min64((int64_t)limit, opencl->largest_group), 1);
  for (kernel->group = LARGEST_GROUP; kernel->group > allowed;) kernel->group /= 2;
  return SALVO_SUCCESS;
}

static salvo_status make_kernels(const struct opencl *opencl, struct acc_program which,
                                 struct program *program) {
  for (int number = 0; number < KERNELS; number++)
    if ((number >= FIRST_VALUE_KERNEL) == which.has_type) TRY(make_kernel(opencl, program, number));
  return SALVO_SUCCESS;
}

void opencl_release_program(struct program *program) {
  for (int number = 0; number < KERNELS; number++)
    if (program->kernels[number].handle) cl.ReleaseKernel(program->kernels[number].handle);
  if (program->handle) cl.ReleaseProgram(program->handle);
  *program = (struct program){0};
}

/* ---- Programs ---- */

/* Adds the start of the compiler's log to the message, on one line. */
static void quote_log(const struct opencl *opencl, cl_program handle) {
  size_t bytes = 0;
  cl.GetProgramBuildInfo(handle, opencl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char *log = calloc(bytes + 1, 1);
  if (!log) return;
  cl.GetProgramBuildInfo(handle, opencl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
  for (char *end = strchr(log, '\n'); end; end = strchr(end, '\n')) *end = ' ';
  if (*log) set_message("%s: %.400s", salvo_error_message(), log);
  free(log);
}

/* Takes over `handle`, which was created with that result. */
static salvo_status build(struct opencl *opencl, struct acc_program which, cl_program handle,
                          cl_int error) {
  struct program *program = opencl_program(opencl, which);
  const struct options options = options_for(which);
  opencl_release_program(program);
  program->handle = handle;
  if (error == CL_SUCCESS)
    error = cl.BuildProgram(handle, 1, &opencl->device, options.text, NULL, NULL);
  salvo_status status = opencl_try(error, "build a program");
  if (status != SALVO_SUCCESS && handle) quote_log(opencl, handle);
  if (status == SALVO_SUCCESS) status = make_kernels(opencl, which, program);
  if (status != SALVO_SUCCESS) opencl_release_program(program);
  return status;
}

static salvo_status compile(struct acc *acc, struct acc_program which) {
  struct opencl *opencl = opencl_of(acc);
  const char *source = (const char *)opencl_source;
  cl_int error = CL_SUCCESS;
  cl_program handle = cl.CreateProgramWithSource(opencl->context, 1, &source, NULL, &error);
  return build(opencl, which, handle, error);
}

static salvo_status restore(struct acc *acc, struct acc_program which, struct acc_binary binary) {
  struct opencl *opencl = opencl_of(acc);
  const unsigned char *bytes = binary.bytes;
  const size_t count = (size_t)binary.count;
  cl_int error = CL_SUCCESS;
  cl_program handle =
      cl.CreateProgramWithBinary(opencl->context, 1, &opencl->device, &count, &bytes, NULL, &error);
  return build(opencl, which, handle, error);
}

static salvo_status save(struct acc *acc, struct acc_program which, struct acc_binary *binary) {
  cl_program handle = opencl_program(opencl_of(acc), which)->handle;
  size_t count = 0;
  cl_int error = cl.GetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof count, &count, NULL);
  if (error == CL_SUCCESS && count == 0) error = CL_INVALID_BINARY;
  if (error == CL_SUCCESS) {
    *binary = (struct acc_binary){calloc(count, 1), (int64_t)count};
    error = binary->bytes ? cl.GetProgramInfo(handle, CL_PROGRAM_BINARIES, sizeof binary->bytes,
                                              &binary->bytes, NULL)
                          : CL_OUT_OF_HOST_MEMORY;
  }
  return opencl_try(error, "hand over a compiled program");
}

const struct acc_compiler opencl_compiler = {identify, compile, save, restore};
