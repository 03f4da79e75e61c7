/* Finding, judging and opening devices. They are numbered through all platforms, GPUs first. */
#include "base/device_nodes.h"
#include "opencl/backend.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256, LEAST_ALIGNMENT = 256 };

/* Merely asking for GPUs starts every driver, also those for CPUs. PoCL then maps LLVM, starts
 * threads and replaces the process's signal handlers. */
salvo_status opencl_look_for_gpu(void) {
  static const char *const nodes[] = {RENDER_NODES, "/dev/kfd", "/dev/nvidiactl", "/dev/dxg"};
  for (int i = 0; i < COUNT_OF(nodes); i++)
    if (device_nodes_find(nodes[i]).count > 0) return SALVO_SUCCESS;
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

/* Older headers lack the names of these extensions' properties. */
enum { KHR_UUID = 0x106A, KHR_PCI_BUS = 0x410F, AMD_TOPOLOGY = 0x4037, AMD_FREE_KIB = 0x4039 };
#define AMD_EXTENSION "cl_amd_device_attribute_query"

static bool ask_extension(cl_device_id device, const char *extension, cl_device_info what,
                          void *value, size_t bytes) {
  char extensions[8192];
  opencl_device_text(device, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions);
  return strstr(extensions, extension) &&
         cl.GetDeviceInfo(device, what, bytes, value, NULL) == CL_SUCCESS;
}

int64_t opencl_free_bytes(struct acc *acc) {
  size_t kib[2] = {0}; /* in all, and in the largest piece */
  return ask_extension(opencl_of(acc)->device, AMD_EXTENSION, AMD_FREE_KIB, kib, sizeof kib)
             ? (int64_t)kib[0] * KIB
             : -1;
}

/* Launchers often show each rank one GPU, as its number 0. This undoes the masks of AMD's runtime,
 * the inner one first. An entry of theirs is a number or a UUID. */
static uint64_t unmasked_place(long place) {
  static const char *const masks[] = {"GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES"};
  for (int i = 0; i < COUNT_OF(masks); i++) {
    const char *entry = getenv(masks[i]);
    for (long skipped = 0; entry && skipped < place; skipped++)
      if ((entry = strchr(entry, ','))) entry++;
    if (!entry || !*entry) continue;
    if (*entry == 'G') return fingerprint_bytes(0, entry, (int64_t)strcspn(entry, ","));
    place = strtol(entry, NULL, 10);
  }
  return (uint64_t)place;
}

/* AMD's topology has no PCI domain, in which alone the four MI300A of a node differ. What tells
 * them apart is their `place` in the platform, among the GPUs that the batch system has allotted.
 */
static uint64_t identity_of(cl_device_id device, int place) {
  enum { TOPOLOGY_BUS = 21 }; /* the bytes before it mean nothing */
  const unsigned char no_uuid[16] = {0};
  unsigned char id[24] = {0};
  if (ask_extension(device, "cl_khr_device_uuid", KHR_UUID, id, sizeof no_uuid) &&
      memcmp(id, no_uuid, sizeof no_uuid) != 0)
    return fingerprint_bytes(0, id, sizeof id);
  if (ask_extension(device, "cl_khr_pci_bus_info", KHR_PCI_BUS, id, 4 * sizeof(cl_uint)))
    return fingerprint_bytes(0, id, sizeof id);
  ask_extension(device, AMD_EXTENSION, AMD_TOPOLOGY, id, sizeof id);
  const uint64_t allotted = device_nodes_find(RENDER_NODES).fingerprint;
  return fingerprint_add(fingerprint_bytes(allotted, id + TOPOLOGY_BUS, sizeof id - TOPOLOGY_BUS),
                         (int64_t)unmasked_place(place));
}

/* ---- Finding ---- */

struct device_list {
  int count;
  cl_device_id devices[MOST_DEVICES];
  int places[MOST_DEVICES]; /* in their platforms */
};

/* A platform that fails has no devices. */
static void add_devices(struct device_list *list, cl_platform_id platform, bool gpus) {
  cl_device_id devices[MOST_DEVICES];
  cl_uint count = 0;
  if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count) != CL_SUCCESS)
    return;
  for (int i = 0; i < min64(count, MOST_DEVICES) && list->count < MOST_DEVICES; i++) {
    if (is_gpu(devices[i]) != gpus) continue;
    list->places[list->count] = i;
    list->devices[list->count++] = devices[i];
  }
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

static salvo_status find(int number, cl_device_id *device, int *place) {
  struct device_list list;
  TRY(list_devices(&list));
  if (number >= list.count)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "OpenCL device %d has disappeared", number);
  *device = list.devices[number];
  *place = list.places[number];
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

/* The full profile promises 64-bit integers, IEEE rounding and 1 KiB of arguments. */
static const char *flaw_of(cl_device_id device) {
  char profile[32];
  opencl_device_text(device, CL_DEVICE_PROFILE, profile, sizeof profile);
  if (!number_of(device, CL_DEVICE_AVAILABLE)) return "is not available";
  if (!number_of(device, CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
  if (!has_language(device)) return "lacks OpenCL C 1.2";
  if (!number_of(device, CL_DEVICE_DOUBLE_FP_CONFIG)) return "has no double precision";
  if (strcmp(profile, "FULL_PROFILE") != 0) return "has only the embedded profile";
  if (!number_of(device, CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";
  if (number_of(device, CL_DEVICE_ADDRESS_BITS) != 64) return "has addresses of under 64 bits";
  return NULL;
}

salvo_status opencl_describe(int number, struct acc_info *info) {
  cl_device_id device = NULL;
  *info = (struct acc_info){0};
  int place = 0;
  TRY(find(number, &device, &place));
  opencl_device_text(device, CL_DEVICE_NAME, info->name, sizeof info->name);
  info->identity =
      fingerprint_bytes(identity_of(device, place), info->name, (int64_t)strlen(info->name));
  info->is_gpu = is_gpu(device);
  info->memory_bytes = number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info->largest_allocation = number_of(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info->alignment = max64(number_of(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, LEAST_ALIGNMENT);
  const char *flaw = flaw_of(device);
  return flaw ? FAIL(SALVO_ERROR_UNAVAILABLE, "%s %s", info->name, flaw) : SALVO_SUCCESS;
}

/* ---- Opening ---- */

static salvo_status start(struct opencl *opencl) {
  int place = 0;
  TRY(find(opencl->number, &opencl->device, &place));
  cl_device_id device = opencl->device;
  opencl->largest_group = largest_group(device);

  cl_int error =
      cl.GetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &opencl->platform, NULL);
  const cl_context_properties platform[] = {CL_CONTEXT_PLATFORM,
                                            (cl_context_properties)opencl->platform, 0};
  const cl_command_queue_properties order =
      number_of(device, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  if (error == CL_SUCCESS)
    opencl->context = cl.CreateContext(platform, 1, &device, NULL, NULL, &error);
  if (error == CL_SUCCESS)
    opencl->queue =
        cl.CreateCommandQueue(opencl->context, device, order | CL_QUEUE_PROFILING_ENABLE, &error);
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
  opencl_release_program(&opencl->index_program);
  for (int type = 0; type < COUNT_OF(opencl->value_programs); type++)
    opencl_release_program(&opencl->value_programs[type]);
  if (opencl->side_queue) cl.ReleaseCommandQueue(opencl->side_queue);
  if (opencl->queue) cl.ReleaseCommandQueue(opencl->queue);
  if (opencl->context) cl.ReleaseContext(opencl->context);
  pthread_mutex_destroy(&opencl->lock);
  free(opencl);
}
