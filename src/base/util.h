#ifndef SALVO_BASE_UTIL_H
#define SALVO_BASE_UTIL_H

#include "base/integers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define SIZEOF(type) ((int64_t)sizeof(type))

#define ALWAYS_INLINE inline __attribute__((always_inline))

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)

enum { CACHE_LINE = 64 };

static inline int64_t round_up(int64_t a, int64_t multiple) {
  return ceil_div(a, multiple) * multiple;
}

static inline void copy_bytes(void *to, const void *from, int64_t bytes) {
  if (bytes > 0) memcpy(to, from, (size_t)bytes);
}

static inline void zero_bytes(void *to, int64_t bytes) {
  if (bytes > 0) memset(to, 0, (size_t)bytes);
}

/* Turns counts[0 .. n-1] into starts[0 .. n], in place, and returns the total. */
static inline int64_t counts_to_starts(int64_t *counts, int64_t n) {
  int64_t total = 0;
  for (int64_t i = 0; i < n; i++) {
    const int64_t count = counts[i];
    counts[i] = total;
    total += count;
  }
  return counts[n] = total;
}

/* The i < n with starts[i] <= value < starts[i + 1]. */
static inline int64_t find_interval(const int64_t *starts, int64_t n, int64_t value) {
  int64_t low = 0;
  while (n > 1) {
    const int64_t half = n / 2;
    low += starts[low + half] <= value ? half : 0;
    n -= half;
  }
  return low;
}

static inline uint64_t fingerprint_bytes(uint64_t fingerprint, const void *bytes, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    fingerprint = fingerprint_add(fingerprint, ((const unsigned char *)bytes)[i]);
  return fingerprint;
}

/* Where an ascending list has this member. */
static inline int64_t place_among(const int32_t *list, int64_t count, int32_t member) {
  int64_t place = 0;
  for (int64_t n = count; n > 1; n -= n / 2) place += list[place + n / 2] <= member ? n / 2 : 0;
  return place;
}

/* __builtin_popcountll() would be a library call, as not every x86 processor has the instruction.
 */
static inline int64_t count_bits(uint64_t bits) {
  const uint64_t pairs = bits - (bits >> 1 & UINT64_MAX / 3);
  const uint64_t nibbles = (pairs & UINT64_MAX / 5) + (pairs >> 2 & UINT64_MAX / 5);
  return (int64_t)(((nibbles + (nibbles >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >> 56);
}

#endif
