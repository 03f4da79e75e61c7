/* Vendors' libraries are loaded at run time, so that one binary starts without them. */
#ifndef SALVO_ACC_LIBRARY_H
#define SALVO_ACC_LIBRARY_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Sets the function pointer at `function`, to NULL if the library lacks the name. ISO C has no cast
 * from what dlsym() returns. */
static inline bool library_find(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, &address, sizeof address);
  return address != NULL;
}

#endif
