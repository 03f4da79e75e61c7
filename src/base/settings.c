#include "base/settings.h"

#include "base/sized.h"
#include "base/system.h"
#include "base/text.h"
#include "base/tuning.h"
#include "text/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

extern char **environ; // NOLINT(readability-redundant-declaration): POSIX has no header for it

static const char *const backends[] = {"auto", "cpu", "cuda", "opencl"};
static const char *const kernel_sets[KERNEL_CHOICES] = {"auto",   "portable", "avx2",
                                                        "avx512", "libxsmm",  "blas"};

static const char *const allocators[] = {"pool", "async", "direct"};
static const char *const switches[] = {"auto", "on", "off"};

const char *backend_name(salvo_backend backend) {
  return backends[backend];
}

const char *kernels_name(salvo_kernels kernels) {
  return kernel_sets[kernels];
}

const char *allocator_name(salvo_allocator allocator) {
  return allocators[allocator];
}

const char *switch_name(salvo_switch value) {
  return switches[value];
}

static int find_word(const char *text, const char *const *words, int count) {
  for (int i = 0; i < count; i++)
    if (strcasecmp(text, words[i]) == 0) return i;
  return -1;
}

/* Takes 1048576, 1024K, 1M, 1MB, 1MiB or 0.5G; all units are powers of 1024. */
static bool parse_bytes(const char *text, int64_t *bytes) {
  static const char *const units[] = {"",    "b", "b",  "k",   "kb", "kib", "m",  "mb",
                                      "mib", "g", "gb", "gib", "t",  "tb",  "tib"};
  char digits[32];
  const size_t length = strspn(text, "0123456789.");
  if (length >= sizeof digits) return false;
  memcpy(digits, text, length);
  digits[length] = '\0';
  const int unit = find_word(text + length + (text[length] == ' '), units, COUNT_OF(units));
  double value = 0;
  if (unit < 0 || !parse_real(digits, &value)) return false;
  value = ldexp(value, 10 * (unit / 3));
  if (value > 0x1p62) return false;
  *bytes = (int64_t)ceil(value);
  return true;
}

static bool read_backend(const char *text, struct settings *settings) {
  const int index = find_word(text, backends, COUNT_OF(backends));
  settings->options.backend = (salvo_backend)index;
  return index >= 0;
}

static bool read_kernels(const char *text, struct settings *settings) {
  const int index = find_word(text, kernel_sets, COUNT_OF(kernel_sets));
  settings->options.kernels = (salvo_kernels)index;
  return index >= 0;
}

static bool read_allocator(const char *text, struct settings *settings) {
  const int index = find_word(text, allocators, COUNT_OF(allocators));
  settings->options.device_allocator = (salvo_allocator)index;
  return index >= 0;
}

static bool read_gpu_aware_mpi(const char *text, struct settings *settings) {
  const int index = find_word(text, switches, COUNT_OF(switches));
  settings->options.gpu_aware_mpi = (salvo_switch)index;
  return index >= 0;
}

static bool read_mixed_precision(const char *text, struct settings *settings) {
  const int index = find_word(text, switches, COUNT_OF(switches));
  settings->options.mixed_precision = (salvo_switch)index;
  return index == SALVO_AUTO || index == SALVO_OFF;
}

/* The DBCSR adapter reads this one itself. */
static bool check_cp2k(const char *text, struct settings *settings) {
  (void)settings;
  const int index = find_word(text, switches, COUNT_OF(switches));
  return index == SALVO_AUTO || index == SALVO_OFF;
}

static bool read_device(const char *text, struct settings *settings) {
  int64_t number = 0;
  if (!parse_integer(text, &number) || number < 0 || number > INT32_MAX) return false;
  settings->device = (int)number;
  settings->options.device = &settings->device;
  return true;
}

static bool is_resize_factor(double factor) {
  return isfinite(factor) && factor >= 1;
}

static bool read_resize_factor(const char *text, struct settings *settings) {
  double *factor = &settings->options.resize_factor;
  return parse_real(text, factor) && is_resize_factor(*factor);
}

static bool read_host_limit(const char *text, struct settings *settings) {
  return parse_bytes(text, &settings->options.host_limit);
}

static bool read_pinned_limit(const char *text, struct settings *settings) {
  return parse_bytes(text, &settings->options.pinned_limit);
}

static bool read_device_limit(const char *text, struct settings *settings) {
  return parse_bytes(text, &settings->options.device_limit);
}

/* A bare word is more likely a misspelt keyword than a file that somebody wants. */
static bool is_path(const char *text) {
  return strpbrk(text, "/.") != NULL;
}

static bool read_report(const char *text, struct settings *settings) {
  static const char *const keywords[] = {"off", "stdout", "stderr"};
  settings->options.report = text;
  return find_word(text, keywords, COUNT_OF(keywords)) >= 0 || is_path(text);
}

static bool read_kernel_cache(const char *text, struct settings *settings) {
  settings->options.kernel_cache = text;
  return strcasecmp(text, "off") == 0 || is_path(text);
}

#define BYTES "a number of bytes, as in 512M or 4G"

static const struct variable {
  const char *name;
  bool (*read)(const char *text, struct settings *settings);
  const char *expected;
} variables[] = {
    {"SALVO_BACKEND", read_backend, "auto, cpu, cuda or opencl"},
    {"SALVO_KERNELS", read_kernels, "auto, portable, avx2, avx512, libxsmm or blas"},
    {"SALVO_MIXED_PRECISION", read_mixed_precision, "auto or off"},
    {"SALVO_DEVICE", read_device, "a device's number, from 0"},
    {"SALVO_DEVICE_ALLOCATOR", read_allocator, "pool, async or direct"},
    {"SALVO_GPU_AWARE_MPI", read_gpu_aware_mpi, "auto, on or off"},
    {"SALVO_RESIZE_FACTOR", read_resize_factor, "a number of 1 or more, as in 1.5"},
    {"SALVO_HOST_LIMIT", read_host_limit, BYTES},
    {"SALVO_PINNED_LIMIT", read_pinned_limit, BYTES},
    {"SALVO_DEVICE_LIMIT", read_device_limit, BYTES},
    {"SALVO_KERNEL_CACHE", read_kernel_cache, "off, or a folder's path, as in ./cache"},
    {"SALVO_REPORT", read_report, "off, stdout, stderr or a path, as in ./report"},
    {"SALVO_CP2K_ROUTINES", check_cp2k, "auto or off"},
};

static salvo_status read_variable(const struct variable *variable, struct settings *settings) {
  const char *text = getenv(variable->name);
  if (!text || !*text) return SALVO_SUCCESS;
  if (strchr(text, '\r'))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "%s has a carriage return in it; does the script have Windows line ends?",
                variable->name);
  if (!variable->read(text, settings))
    return FAIL(SALVO_ERROR_ARGUMENT, "%s is \"%.100s\"; expected %s", variable->name, text,
                variable->expected);
  return SALVO_SUCCESS;
}

static salvo_status check_choice(int choice, int choices, const char *type) {
  if (choice < 0 || choice >= choices)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a %s", choice, type);
  return SALVO_SUCCESS;
}

static salvo_status check_not_negative(int64_t value, const char *name) {
  if (value < 0) return FAIL(SALVO_ERROR_ARGUMENT, "the %s is negative: %" PRId64, name, value);
  return SALVO_SUCCESS;
}

static salvo_status check_options(const salvo_context_options *options) {
  TRY(check_choice((int)options->backend, COUNT_OF(backends), "salvo_backend"));
  TRY(check_choice((int)options->kernels, KERNEL_CHOICES, "salvo_kernels"));
  TRY(check_choice((int)options->device_allocator, COUNT_OF(allocators), "salvo_allocator"));
  TRY(check_choice((int)options->gpu_aware_mpi, COUNT_OF(switches), "salvo_switch"));
  if (options->mixed_precision != SALVO_AUTO && options->mixed_precision != SALVO_OFF)
    return FAIL(SALVO_ERROR_ARGUMENT, "mixed precision is %d; it must be SALVO_AUTO or SALVO_OFF",
                (int)options->mixed_precision);
  TRY(check_not_negative(options->device ? *options->device : 0, "device's number"));
  TRY(check_not_negative(options->host_limit, "host limit"));
  TRY(check_not_negative(options->pinned_limit, "pinned limit"));
  TRY(check_not_negative(options->device_limit, "device limit"));
  if (!is_resize_factor(options->resize_factor))
    return FAIL(SALVO_ERROR_ARGUMENT, "the resize factor is %g; it must be 1 or more",
                options->resize_factor);
  if (strlen(options->report) >= PATH_BYTES)
    return FAIL(SALVO_ERROR_ARGUMENT, "the report's path is over %d bytes long", PATH_BYTES - 1);
  return SALVO_SUCCESS;
}

/* The default is the XDG base directory specification's. Without a home there is no cache. */
static salvo_status find_kernel_cache(struct settings *settings) {
  const char *given = settings->options.kernel_cache;
  const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  char *folder = settings->kernel_cache;
  settings->options.kernel_cache = folder;
  *folder = '\0';
  if (given && *given) {
    if (strcasecmp(given, "off") != 0 && snprintf(folder, PATH_BYTES, "%s", given) >= PATH_BYTES)
      return FAIL(SALVO_ERROR_ARGUMENT, "the kernel cache's path is over %d bytes long",
                  PATH_BYTES - 1);
  } else if (base && *base == '/') {
    snprintf(folder, PATH_BYTES, "%s/salvo", base);
  } else if (home && *home) {
    snprintf(folder, PATH_BYTES, "%s/.cache/salvo", home);
  }
  return SALVO_SUCCESS;
}

static void warn_on_stderr(const char *text, void *user) {
  (void)user;
  fprintf(stderr, "salvo: warning: %s\n", text);
}

salvo_status settings_load(struct settings *settings, const salvo_context_options *options) {
  salvo_context_options *ours = &settings->options;
  TRY(sized_import(ours, sizeof *ours, options, SIZE_THROUGH(salvo_context_options, kernel_cache)));
  for (int i = 0; i < COUNT_OF(variables); i++) TRY(read_variable(&variables[i], settings));
  if (ours->resize_factor == 0) ours->resize_factor = DEFAULT_RESIZE_FACTOR;
  if (!ours->report || !*ours->report) ours->report = "off";
  if (!ours->on_warning) ours->on_warning = warn_on_stderr;
  TRY(check_options(ours));
  TRY(find_kernel_cache(settings));

  ours->report = memcpy(settings->report, ours->report, strlen(ours->report) + 1);
  if (ours->device) {
    settings->device = *ours->device;
    ours->device = &settings->device;
  }
  settings->slot_bytes = SLOT_BYTES;
  settings->device_large_edge = CUBLAS_EDGE;
  settings->spans_per_layer = SPANS_PER_LAYER;
  settings->panel_bytes = PANEL_BYTES;
  settings->strip_bytes = STRIP_IN_L2S * cache_sizes().level2;
  settings->strip_bytes_per_row = STRIP_BYTES_PER_ROW;
  settings->row_strip_products = ROW_STRIP_PRODUCTS;
  settings->stack_products = STACK_PRODUCTS;
  return SALVO_SUCCESS;
}

void settings_warn(const struct settings *settings, const char *format, ...) {
  char text[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  format_printable(text, sizeof text, format, arguments);
  va_end(arguments);
  settings->options.on_warning(text, settings->options.user);
}

static bool is_named(const char *entry, const char *name,
                     int (*compare)(const char *, const char *, size_t)) {
  return compare(entry, name, strlen(name)) == 0 && entry[strlen(name)] == '=';
}

static bool is_known(const char *entry) {
  /* Module systems and CMake set these, in either case, to say where a package is. */
  static const char *const places[] = {"SALVO_ROOT", "SALVO_DIR", "SALVO_HOME", "SALVO_VERSION"};
  bool known = false;
  for (int i = 0; i < COUNT_OF(variables); i++)
    known |= is_named(entry, variables[i].name, strncmp);
  for (int i = 0; i < COUNT_OF(places); i++) known |= is_named(entry, places[i], strncasecmp);
  return known;
}

void settings_warn_of_unknown(const struct settings *settings) {
  static const char prefix[] = "SALVO_";
  for (char **entry = environ; entry && *entry; entry++)
    if (strncasecmp(*entry, prefix, sizeof prefix - 1) == 0 && !is_known(*entry))
      settings_warn(settings, "%.*s is not a setting of salvo %s, and is ignored",
                    (int)strcspn(*entry, "="), *entry, salvo_version());
}
