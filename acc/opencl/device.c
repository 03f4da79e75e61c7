/* Finding, judging and opening devices. They are numbered through all platforms, GPUs first. */
#include "base/tuning.h"
#include "opencl/backend.h"

#include <fenv.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256, LEAST_ALIGNMENT = 256, LARGEST_SQUAD_EDGE = 16 };

/* Merely asking for GPUs starts every driver, also those for CPUs. PoCL then maps LLVM, starts
 * threads and replaces the process's signal handlers. */
salvo_status opencl_look_for_gpu(void) {
  static const char *const nodes[] = {"/dev/dri/renderD*", "/dev/kfd", "/dev/nvidiactl",
                                      "/dev/dxg"};
  for (int i = 0; i < COUNT_OF(nodes); i++) {
    glob_t found = {0};
    const bool exists = glob(nodes[i], GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    if (exists) return SALVO_SUCCESS;
  }
  return FAIL(SALVO_ERROR_UNAVAILABLE, "/dev shows no GPU for OpenCL");
}

/* ---- Properties ---- */

/* Of any integer type, as the host is little-endian. 0 if the driver does not say. */
static int64_t number_of(cl_device_id device, cl_device_info what) {
  int64_t value = 0;
  return cl.GetDeviceInfo(device, what, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

void opencl_device_text(cl_device_id device, cl_device_info what, char *text, size_t bytes) {
  size_t length = 0;
  cl.GetDeviceInfo(device, what, 0, NULL, &length);
  *text = '\0';
  if (length <= bytes && cl.GetDeviceInfo(device, what, bytes, text, NULL) == CL_SUCCESS) return;
  char *whole = calloc(length + 1, 1);
  if (whole) cl.GetDeviceInfo(device, what, length, whole, NULL);
  snprintf(text, bytes, "%s", whole ? whole : "");
  free(whole);
}

/* An emulator may claim to be both. */
static bool is_gpu(cl_device_id device) {
  return (number_of(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) ==
         CL_DEVICE_TYPE_GPU;
}

/* Of one dimension, which is all that the kernels use. */
static int64_t largest_group(cl_device_id device) {
  size_t edges[16] = {0};
  cl.GetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof edges, edges, NULL);
  return min64((int64_t)edges[0], number_of(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

/* Launchers often show each rank one GPU, as its number 0, so the number is the last resort. */
static uint64_t identity_of(cl_device_id device, int number) {
  /* Older headers lack these properties' names. AMD's begins with bytes that mean nothing. */
  static const struct {
    const char *extension;
    cl_device_info property;
    int first, bytes;
  } sources[] = {{"cl_khr_device_uuid", 0x106A, 0, 16},
                 {"cl_khr_pci_bus_info", 0x410F, 0, 16},
                 {"cl_amd_device_attribute_query", 0x4037, 21, 24}};
  char extensions[8192];
  unsigned char id[24] = {0};
  opencl_device_text(device, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions);
  for (int i = 0; i < COUNT_OF(sources); i++)
    if (strstr(extensions, sources[i].extension) &&
        cl.GetDeviceInfo(device, sources[i].property, (size_t)sources[i].bytes, id, NULL) ==
            CL_SUCCESS)
      return fingerprint_bytes(0, id + sources[i].first, sources[i].bytes - sources[i].first);
  return fingerprint_add(0, number);
}

/* ---- Finding ---- */

struct device_list {
  int count;
  cl_device_id devices[MOST_DEVICES];
};

/* A platform that fails has no devices. */
static void add_devices(struct device_list *list, cl_platform_id platform, bool gpus) {
  cl_device_id devices[MOST_DEVICES];
  cl_uint count = 0;
  if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count) != CL_SUCCESS)
    return;
  for (int i = 0; i < min64(count, MOST_DEVICES) && list->count < MOST_DEVICES; i++)
    if (is_gpu(devices[i]) == gpus) list->devices[list->count++] = devices[i];
}

static salvo_status ask_drivers(struct device_list *list) {
  cl_platform_id platforms[MOST_PLATFORMS];
  cl_uint count = 0;
  TRY(opencl_load());
  if (cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "no OpenCL driver is installed");
  for (int gpus = 1; gpus >= 0; gpus--)
    for (int i = 0; i < min64(count, MOST_PLATFORMS); i++) add_devices(list, platforms[i], gpus);
  if (list->count == 0) return FAIL(SALVO_ERROR_UNAVAILABLE, "OpenCL's drivers find no device");
  return SALVO_SUCCESS;
}

/* A driver's threads would inherit the host code's floating-point traps. */
static salvo_status list_devices(struct device_list *list) {
  fenv_t environment;
  list->count = 0;
  feholdexcept(&environment);
  const salvo_status status = ask_drivers(list);
  fesetenv(&environment);
  return status;
}

static salvo_status find(int number, cl_device_id *device) {
  struct device_list list;
  TRY(list_devices(&list));
  if (number >= list.count)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "OpenCL device %d has disappeared", number);
  *device = list.devices[number];
  return SALVO_SUCCESS;
}

salvo_status opencl_count(int *count) {
  struct device_list list;
  const salvo_status status = list_devices(&list);
  *count = list.count;
  return status;
}

/* ---- Judging ---- */

/* The text is "OpenCL C major.minor", and then the vendor's own. */
static bool has_language(cl_device_id device) {
  char text[64];
  opencl_device_text(device, CL_DEVICE_OPENCL_C_VERSION, text, sizeof text);
  return strncmp(text, "OpenCL C ", 9) == 0 && strncmp(text + 9, "1.2", 3) >= 0;
}

/* The full profile promises 64-bit integers, IEEE rounding and 32 KiB of local memory. */
static const char *flaw_of(cl_device_id device) {
  char profile[32];
  opencl_device_text(device, CL_DEVICE_PROFILE, profile, sizeof profile);
  if (!number_of(device, CL_DEVICE_AVAILABLE)) return "is not available";
  if (!number_of(device, CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
  if (!has_language(device)) return "lacks OpenCL C 1.2";
  if (!number_of(device, CL_DEVICE_DOUBLE_FP_CONFIG)) return "has no double precision";
  if (strcmp(profile, "FULL_PROFILE") != 0) return "has only the embedded profile";
  if (!number_of(device, CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";
  if (largest_group(device) < REDUCTION_CHAINS) return "has work-groups of under 8 threads";
  return NULL;
}

salvo_status opencl_describe(int number, struct acc_info *info) {
  cl_device_id device = NULL;
  *info = (struct acc_info){.large_edge = OPENCL_LARGE_EDGE};
  TRY(find(number, &device));
  opencl_device_text(device, CL_DEVICE_NAME, info->name, sizeof info->name);
  info->identity = identity_of(device, number);
  info->is_gpu = is_gpu(device);
  info->memory_bytes = number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info->cache_bytes = number_of(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  info->largest_allocation = number_of(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info->alignment = max64(number_of(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, LEAST_ALIGNMENT);
  const char *flaw = flaw_of(device);
  return flaw ? FAIL(SALVO_ERROR_UNAVAILABLE, "%s %s", info->name, flaw) : SALVO_SUCCESS;
}

/* ---- Opening ---- */

static salvo_status start(struct opencl *opencl) {
  TRY(find(opencl->number, &opencl->device));
  cl_device_id device = opencl->device;
  opencl->largest_group = largest_group(device);
  opencl->squad_edge = LARGEST_SQUAD_EDGE;
  while (opencl->squad_edge * opencl->squad_edge > opencl->largest_group) opencl->squad_edge /= 2;

  cl_int error =
      cl.GetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &opencl->platform, NULL);
  const cl_context_properties platform[] = {CL_CONTEXT_PLATFORM,
                                            (cl_context_properties)opencl->platform, 0};
  const cl_command_queue_properties order =
      number_of(device, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  if (error == CL_SUCCESS)
    opencl->context = cl.CreateContext(platform, 1, &device, NULL, NULL, &error);
  if (error == CL_SUCCESS)
    opencl->queue = cl.CreateCommandQueue(opencl->context, device, order, &error);
  if (error == CL_SUCCESS)
    opencl->side_queue = cl.CreateCommandQueue(opencl->context, device, 0, &error);
  if (error != CL_SUCCESS)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "OpenCL device %d cannot be opened: %s", opencl->number,
                opencl_error_text(error));
  return SALVO_SUCCESS;
}

salvo_status opencl_open(int number, struct acc **acc) {
  struct opencl *opencl = calloc(1, sizeof *opencl);
  if (!opencl) return FAIL(SALVO_ERROR_MEMORY, "no memory to open OpenCL device %d", number);
  opencl->acc.call = acc_backend(SALVO_BACKEND_OPENCL);
  opencl->number = number;
  pthread_mutex_init(&opencl->lock, NULL);
  const salvo_status status = start(opencl);
  if (status == SALVO_SUCCESS)
    *acc = &opencl->acc;
  else
    opencl_close(&opencl->acc);
  return status;
}

void opencl_close(struct acc *acc) {
  struct opencl *opencl = opencl_of(acc);
  if (opencl->queue) cl.Finish(opencl->queue);
  for (int type = 0; type < COUNT_OF(opencl->programs); type++)
    for (int family = 0; family < FAMILIES; family++)
      opencl_release_program(&opencl->programs[type][family]);
  if (opencl->side_queue) cl.ReleaseCommandQueue(opencl->side_queue);
  if (opencl->queue) cl.ReleaseCommandQueue(opencl->queue);
  if (opencl->context) cl.ReleaseContext(opencl->context);
  pthread_mutex_destroy(&opencl->lock);
  free(opencl);
}
