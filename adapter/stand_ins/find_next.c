#define _GNU_SOURCE // NOLINT: for dladdr and RTLD_NEXT
#include "stand_in.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* A library that the program has opened for itself, as Python does, is not among the next ones. It
 * stays open, so that the address lasts. */
static void *find_beside(const char *symbol, const void *caller) {
  Dl_info info;
  void *library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  return library ? dlsym(library, symbol) : NULL;
}

any_function *find_next(any_function **found, const char *symbol, const void *caller) {
  any_function *function = __atomic_load_n(found, __ATOMIC_RELAXED);
  if (function) return function;
  void *address = dlsym(RTLD_NEXT, symbol);
  if (!address) address = find_beside(symbol, caller);
  if (!address) {
    /* The routines have no way to say that nothing was computed. */
    fprintf(stderr, "salvo: no shared library with %s is loaded\n", symbol);
    abort();
  }
  memcpy((void *)&function, (void *)&address, sizeof function);
  __atomic_store_n(found, function, __ATOMIC_RELAXED);
  return function;
}
