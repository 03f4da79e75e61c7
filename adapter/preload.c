/* Puts the adapter in the place of a shared DBCSR's dbcsr_multiply, as gfortran names it.
 *
 * The adapter passes a call on through that same name. The linker's --wrap leads it to the
 * functions here that find the next library's, and not back to itself. */
#include "groups.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Sixteen references, absent ones NULL, and then the lengths of the two letters. */
#define PARAMETERS                                                                                 \
  void *transa, void *transb, void *alpha, void *a, void *b, void *beta, void *c, void *first_row, \
      void *last_row, void *first_column, void *last_column, void *first_k, void *last_k,          \
      void *retain_sparsity, void *filter_eps, void *flop, size_t length_a, size_t length_b
#define ARGUMENTS                                                                                  \
  transa, transb, alpha, a, b, beta, c, first_row, last_row, first_column, last_column, first_k,   \
      last_k, retain_sparsity, filter_eps, flop, length_a, length_b

typedef void multiply(PARAMETERS);

static multiply *find_next(const char *name) {
  void *address = dlsym(RTLD_NEXT, name);
  if (!address) {
    /* dbcsr_multiply has no way to say that C was not computed. */
    fprintf(stderr, "salvo: no shared DBCSR with %s is loaded\n", name);
    abort();
  }
  multiply *function = NULL;
  memcpy((void *)&function, (void *)&address, sizeof function);
  return function;
}

#define NAME(letter) "__dbcsr_api_MOD_dbcsr_multiply_" #letter

#define INTERPOSE(letter, type)                                                                    \
  multiply adapter_##type __asm__("__salvo_dbcsr_entry_" #type "_MOD_multiply");                   \
  __attribute__((visibility("default"))) multiply entry_##type __asm__(NAME(letter));              \
  multiply pass_on_##type __asm__("__wrap_" NAME(letter));                                         \
  void entry_##type(PARAMETERS) {                                                                  \
    salvo_dbcsr_report_by_default();                                                               \
    adapter_##type(ARGUMENTS);                                                                     \
  }                                                                                                \
  void pass_on_##type(PARAMETERS) {                                                                \
    find_next(NAME(letter))(ARGUMENTS);                                                            \
  }

INTERPOSE(s, float)
INTERPOSE(d, double)
INTERPOSE(c, complex_float)
INTERPOSE(z, complex_double)
