/* Refuses the library's requests for memory. */
#ifndef SALVO_TESTS_FAULTS_REFUSAL_H
#define SALVO_TESTS_FAULTS_REFUSAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The three pools, and the C library's heap. */
enum source { HOST_POOL, PINNED_POOL, DEVICE_POOL, MALLOC, CALLOC, SOURCES };

/* The message of a refusal by a pool. */
#define REFUSAL_MESSAGE "the test refuses this memory"

struct refusal {
  enum source source;
  int64_t nth;         /* from 1; 0 refuses none */
  bool persists;       /* all later requests are refused too */
  bool device_is_full; /* it has room for staging alone, so that calls fall back to the host */
};

void refusal_start(struct refusal refusal);

/* Returns how many requests there were to that source, refused or not. */
int64_t refusal_stop(void);

/* The heap blocks that were granted between any start and stop, and are not yet freed. */
int heap_blocks_alive(void);

/* The build makes a copy of the library that calls these in place of the C library's. */
void *refusable_malloc(size_t bytes);
void *refusable_calloc(size_t count, size_t each);
void refusable_free(void *block);

#endif
