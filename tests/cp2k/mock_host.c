/* CP2K's choice of a device, and its timers. */
#include "mock_host.h"

#include <stdlib.h>

int offload_get_device_count(void);
int offload_get_chosen_device(void);
void timeset(const char *name, int *handle, size_t length) __asm__("__base_hooks_MOD_timeset");
void timestop(const int *handle) __asm__("__base_hooks_MOD_timestop");

static int open_timers;

int offload_get_device_count(void) {
  return getenv("MOCK_DEVICE") != NULL;
}

int offload_get_chosen_device(void) {
  const char *device = getenv("MOCK_DEVICE");
  return device ? (int)strtol(device, NULL, 10) : -1;
}

void timeset(const char *name, int *handle, size_t length) {
  (void)name, (void)length;
  *handle = ++open_timers;
}

void timestop(const int *handle) {
  if (*handle != open_timers--) abort();
}

int mock_open_timers(void) {
  return open_timers;
}
