/* Public structs that carry their own size, so that old programs and new libraries can meet. */
#ifndef SALVO_BASE_SIZED_H
#define SALVO_BASE_SIZED_H

#include "base/status.h"

/* The size of a struct that ends with `field`. Callers name the last field of the struct's first
 * release, and keep naming it when the struct grows. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Fills `ours` from the caller's struct, which may be NULL, shorter, or longer with a zero tail. */
salvo_status sized_import(void *ours, size_t our_size, const void *theirs, size_t first_size);

/* Whether sized_export() would take it. */
salvo_status sized_check(const void *theirs, size_t first_size);

/* Copies as much of `ours` as the caller's struct holds, and leaves its `size` alone. */
salvo_status sized_export(void *theirs, size_t first_size, const void *ours, size_t our_size);

#endif
