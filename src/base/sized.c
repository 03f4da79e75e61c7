#include "base/sized.h"

#include <string.h>

/* A larger `size` is an uninitialised one. */
enum { PLAUSIBLE_SIZE = 4096 };

static salvo_status read_size(const void *theirs, size_t first_size, size_t *size) {
  memcpy(size, theirs, sizeof *size);
  if (*size == 0) *size = first_size;
  if (*size < first_size || *size > PLAUSIBLE_SIZE)
    return FAIL(SALVO_ERROR_ARGUMENT, "a struct's `size` is %zu; set it to the struct's sizeof",
                *size);
  return SALVO_SUCCESS;
}

salvo_status sized_import(void *ours, size_t our_size, const void *theirs, size_t first_size) {
  memset(ours, 0, our_size);
  if (!theirs) return SALVO_SUCCESS;
  size_t size = 0;
  TRY(read_size(theirs, first_size, &size));
  for (size_t i = our_size; i < size; i++)
    if (((const char *)theirs)[i])
      return FAIL(SALVO_ERROR_UNAVAILABLE, "an option at byte %zu is newer than salvo %s", i,
                  salvo_version());
  memcpy(ours, theirs, size < our_size ? size : our_size);
  return SALVO_SUCCESS;
}

salvo_status sized_check(const void *theirs, size_t first_size) {
  size_t size = 0;
  return read_size(theirs, first_size, &size);
}

salvo_status sized_export(void *theirs, size_t first_size, const void *ours, size_t our_size) {
  size_t size = 0;
  TRY(read_size(theirs, first_size, &size));
  const size_t skip = sizeof size;
  memset((char *)theirs + skip, 0, size - skip);
  memcpy((char *)theirs + skip, (const char *)ours + skip,
         (size < our_size ? size : our_size) - skip);
  return SALVO_SUCCESS;
}
