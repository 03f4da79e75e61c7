/* Nothing in the mock or the tests refers to this file, as nothing in cp2k.psmp does to CP2K's. */
#include <stdio.h>
#include <stdlib.h>

void cp2k_get_version(char *text, int room);

void cp2k_get_version(char *text, int room) {
  const char *version = getenv("MOCK_VERSION");
  snprintf(text, (size_t)room, "CP2K version %s", version ? version : "2026.1");
}
