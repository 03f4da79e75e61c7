/* A context's options: the caller's, overridden by the environment, with defaults filled in. */
#ifndef SALVO_BASE_SETTINGS_H
#define SALVO_BASE_SETTINGS_H

#include "base/status.h"

enum { KERNEL_CHOICES = SALVO_KERNELS_BLAS + 1, PATH_BYTES = 4096 };

struct settings {
  salvo_context_options options; /* its pointers point at the copies below */
  char report[PATH_BYTES];
  char kernel_cache[PATH_BYTES]; /* empty for none */
  int device;
  /* Not options: tests lower them to reach the paths that large matrices take. */
  int64_t panel_bytes, strip_bytes, strip_bytes_per_row, stack_products, row_strip_products;
  int64_t slot_bytes, device_large_edge, spans_per_layer;
  int64_t tile_edge; /* on a device; 0 leaves the choice to each product */
};

salvo_status settings_load(struct settings *settings, const salvo_context_options *options);

PRINTF_LIKE(2) void settings_warn(const struct settings *settings, const char *format, ...);

/* Warns of each SALVO_ or salvo_ variable in the environment that is not a setting. */
void settings_warn_of_unknown(const struct settings *settings);

const char *backend_name(salvo_backend backend);
const char *kernels_name(salvo_kernels kernels);
const char *allocator_name(salvo_allocator allocator);
const char *switch_name(salvo_switch value);

#endif
