/* Puts a function in the place of one of the host's, and finds the host's own to pass a call on.
 * The preloaded library takes the very name. The archive, for which SALVO_WRAPS is defined, takes
 * the one that the linker's --wrap gives. CMakeLists.txt lists the names too. */
#ifndef SALVO_ADAPTER_STAND_IN_H
#define SALVO_ADAPTER_STAND_IN_H

#include "../cp2k/host.h"

typedef void any_function(void);

#ifdef SALVO_WRAPS

#define DECLARE_STAND_IN(type, function, symbol)                                                   \
  __attribute__((visibility("default"))) type function __asm__("__wrap_" symbol);                  \
  type function##_of_host __asm__("__real_" symbol)
#define HOSTS_OWN(function, symbol) ((any_function *)function##_of_host)

#else

#define DECLARE_STAND_IN(type, function, symbol)                                                   \
  static any_function *function##_of_host;                                                         \
  __attribute__((visibility("default"))) type function __asm__(symbol)
#define HOSTS_OWN(function, symbol)                                                                \
  find_next(&function##_of_host, symbol, __builtin_return_address(0))

#endif

/* For the preloaded library. `found` keeps the answer, as a search takes longer than a small
 * product. `caller` is an address in the code that made the call. */
any_function *find_next(any_function **found, const char *symbol, const void *caller);

#endif
