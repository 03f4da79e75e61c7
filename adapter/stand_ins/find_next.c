#include "stand_in.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* A library that the program has opened for itself, as Python does, is not among the next ones. */
static void *find_beside(const char *symbol, const void *caller) {
  Dl_info info;
  void *library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return NULL;
  void *address = dlsym(library, symbol);
  dlclose(library);
  return address;
}

any_function *find_next(const char *symbol, const void *caller) {
  void *address = dlsym(RTLD_NEXT, symbol);
  if (!address) address = find_beside(symbol, caller);
  if (!address) {
    /* The routines have no way to say that nothing was computed. */
    fprintf(stderr, "salvo: no shared library with %s is loaded\n", symbol);
    abort();
  }
  any_function *function = NULL;
  memcpy((void *)&function, (void *)&address, sizeof function);
  return function;
}
