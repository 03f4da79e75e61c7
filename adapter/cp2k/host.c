#include "host.h"

#include <stdlib.h>
#include <strings.h>

/* As cp2k_get_version() gives them. A build from between two releases says more. */
static const char *const tested_versions[] = {"CP2K version 2026.1", "CP2K version 2026.2"};

/* They are weak, as the host need not be CP2K. */
__attribute__((weak)) void cp2k_get_version(char *text, int room);
__attribute__((weak)) int offload_get_device_count(void);
__attribute__((weak)) int offload_get_chosen_device(void);
__attribute__((weak)) void timeset(const char *name, int *handle,
                                   size_t length) __asm__("__base_hooks_MOD_timeset");
__attribute__((weak)) void timestop(const int *handle) __asm__("__base_hooks_MOD_timestop");

static bool is_recognised(void) {
  static char version[256];
  if (!cp2k_get_version || !offload_get_device_count || !offload_get_chosen_device || !timeset ||
      !timestop)
    return false;
  if (!*version) cp2k_get_version(version, sizeof version);
  for (size_t i = 0; i < sizeof tested_versions / sizeof *tested_versions; i++)
    if (strcmp(version, tested_versions[i]) == 0) return true;
  return false;
}

bool salvo_cp2k_recognises(enum routine routine) {
  const bool recognises = is_recognised();
  tally.calls[routine][OUTCOME_VERSION] += !recognises;
  return recognises;
}

static int chosen_device(void) {
  return is_recognised() && offload_get_device_count() > 0 ? offload_get_chosen_device() : -1;
}

void salvo_dbcsr_meet_host(void) {
  groups_serve_unaware_host(chosen_device);
}

bool host_open_call(struct call *call, enum routine routine, MPI_Fint communicator) {
  const char *setting = getenv("SALVO_CP2K_ROUTINES");
  if (!call_open(call, routine, communicator)) return false;
  CALL_AGREE(call, setting && strcasecmp(setting, "off") == 0 ? OUTCOME_TURNED_OFF : OUTCOME_DONE);
  return true;
}

int host_start_timer(const char *name) {
  int handle = 0;
  timeset(name, &handle, strlen(name));
  return handle;
}

void host_stop_timer(int handle) {
  timestop(&handle);
}
