/* What the files of the double share. One lock covers all of it. */
#ifndef SALVO_TESTS_SIM_INTERNAL_H
#define SALVO_TESTS_SIM_INTERNAL_H

#include "sim/kernel.h"
#include "sim/sim.h"

#include <cuda_runtime_api.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SIM_ASAN
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(SIM_ASAN)
#define SIM_ASAN
#endif

__attribute__((noreturn, format(printf, 1, 2))) void sim_abort(const char *format, ...);
void *sim_new(size_t bytes);

/* runtime.c. These bracket a call; the second returns the error, or the sticky one. */
void sim_lock(void);
cudaError_t sim_unlock(cudaError_t error);
int sim_current_device(void);
extern cudaError_t sim_sticky_error;

bool sim_has_context(int device); /* as the calling thread's current one */

typedef void (*sim_function)(void);

struct sim_symbol {
  const char *name; /* NULL ends a table */
  sim_function address;
};

void *sim_look_up(const struct sim_symbol *symbol, const char *name);

/* Whether a countdown strikes now. */
static inline bool sim_strikes(int64_t *countdown) {
  return *countdown > 0 && --*countdown == 0;
}

/* memory.c */
enum kind { PLAIN, ORDERED, PINNED };

struct allocation {
  char *address, *alias; /* the alias is always accessible */
  size_t bytes;
  enum kind kind;
  int device;
  bool is_usable; /* from the moment that its stream allocates it */
  struct allocation *next;
};

struct allocation *sim_find(const void *address);

/* Aborts unless these bytes are memory of the current device. */
void sim_require_device_memory(const void *address, size_t bytes);

/* Device memory is accessible only while the device works. */
void sim_expose_memory(bool exposed);
void sim_synchronised(void);

/* streams.c. Queues a call with a copy of its data. */
void sim_enqueue(cudaStream_t stream, void (*run)(const void *data), const void *data,
                 size_t bytes);

/* fibers.c */
void sim_run_grid(const struct sim_kernel *kernel, const void *argument, unsigned blocks,
                  unsigned threads, size_t shared_bytes);

#endif
