/* Stands in for CP2K's routines, as gfortran names them.
 *
 * Another version may have other arguments, which must reach it whole. So a stand-in takes, and
 * passes on, more words and doubles than any version has. Both calling conventions here keep those
 * two kinds apart, pass a variadic function's like any other's, and ignore what is too much. */
#include "../cp2k/routines.h"
#include "stand_in.h"

#include <stdarg.h>

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "CMakeLists.txt leaves this file out on other processors"
#endif

enum { WORDS = 24, DOUBLES = 8 };

#define PARAMETERS                                                                                 \
  double d0, double d1, double d2, double d3, double d4, double d5, double d6, double d7, ...

typedef void any_routine(PARAMETERS);

struct arguments {
  double doubles[DOUBLES];
  void *words[WORDS];
};

static void pass_on(any_function *routine, const struct arguments *arguments) {
  const double *d = arguments->doubles;
  void *const *w = arguments->words;
  ((any_routine *)routine)(d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7], w[0], w[1], w[2], w[3],
                           w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14],
                           w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23]);
}

/* The words beyond the true arguments come from the caller's frame, to a sanitizer's dismay. */
#define STAND_IN(routine, attempt, symbol)                                                         \
  DECLARE_STAND_IN(any_routine, stand_in_##attempt, symbol);                                       \
  __attribute__((no_sanitize_address)) void stand_in_##attempt(PARAMETERS) {                       \
    struct arguments arguments = {.doubles = {d0, d1, d2, d3, d4, d5, d6, d7}};                    \
    va_list words;                                                                                 \
    va_start(words, d7);                                                                           \
    for (int i = 0; i < WORDS; i++) arguments.words[i] = va_arg(words, void *);                    \
    va_end(words);                                                                                 \
    salvo_dbcsr_meet_host();                                                                       \
    if (!salvo_cp2k_recognises(routine) || !attempt(&arguments))                                   \
      pass_on(HOSTS_OWN(stand_in_##attempt, symbol), &arguments);                                  \
  }

/* Fortran passes each argument's address. Those that are left out steer only CP2K's own method:
 * its Lanczos runs, the order of its iteration, and what its dynamic threshold remembers. */

static bool trs4(const struct arguments *arguments) {
  void *const *w = arguments->words;
  return salvo_cp2k_trs4((struct trs4_arguments){.p = w[0],
                                                 .h = w[1],
                                                 .s_inverse_root = w[2],
                                                 .occupied = *(int *)w[3],
                                                 .threshold = *(double *)w[4],
                                                 .chemical_potential = w[7],
                                                 .has_dynamic_threshold = w[8],
                                                 .converged = w[12],
                                                 .unit = w[13]});
}

static bool roots(const struct arguments *arguments) {
  void *const *w = arguments->words;
  return salvo_cp2k_sqrt((struct sqrt_arguments){.root = w[0],
                                                 .inverse_root = w[1],
                                                 .matrix = w[2],
                                                 .threshold = *(double *)w[3],
                                                 .symmetrizes = w[7],
                                                 .converged = w[8],
                                                 .unit = w[9]});
}

static bool extremal(const struct arguments *arguments) {
  void *const *w = arguments->words;
  return salvo_cp2k_extremal(
      (struct extremal_arguments){w[0], w[1], w[2], w[3], *(double *)w[4], *(int *)w[5]});
}

static bool vector(const struct arguments *arguments) {
  void *const *w = arguments->words;
  return salvo_cp2k_vector(
      (struct vector_arguments){w[0], w[1], w[2], *(double *)w[3], *(double *)w[4]});
}

static bool dot(const struct arguments *arguments) {
  return salvo_cp2k_dot(arguments->words[0], arguments->words[1], arguments->words[2]);
}

/* Only the lowest byte of a C bool's word is defined. */
static bool flag_in(const void *word) {
  return (uintptr_t)word & UINT8_MAX;
}

static bool dbm(const struct arguments *arguments) {
  const double *d = arguments->doubles;
  void *const *w = arguments->words;
  return salvo_cp2k_dbm((struct dbm_arguments){flag_in(w[0]), flag_in(w[1]), d[0], w[2], w[3], d[1],
                                               w[4], flag_in(w[5]), d[2], w[6]});
}

STAND_IN(ROUTINE_TRS4, trs4, "__dm_ls_scf_methods_MOD_density_matrix_trs4")
STAND_IN(ROUTINE_SQRT, roots, "__iterate_matrix_MOD_matrix_sqrt_newton_schulz")
STAND_IN(ROUTINE_EXTREMAL, extremal, "__arnoldi_api_MOD_arnoldi_extremal")
STAND_IN(ROUTINE_VECTOR, vector, "__arnoldi_vector_MOD_dbcsr_matrix_colvec_multiply")
STAND_IN(ROUTINE_DOT, dot, "__cp_dbcsr_contrib_MOD_dbcsr_dot")
STAND_IN(ROUTINE_DBM, dbm, "dbm_multiply")
