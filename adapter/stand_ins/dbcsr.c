/* Stands in for DBCSR's routines, as gfortran names them. */
#include "../dbcsr/product.h"
#include "stand_in.h"

/* Absent arguments are NULL. The last two are the lengths of the two letters. */
#define PARAMETERS                                                                                 \
  const char *op_a, const char *op_b, const void *alpha, struct dbcsr *a, struct dbcsr *b,         \
      const void *beta, struct dbcsr *c, const int *first_row, const int *last_row,                \
      const int *first_col, const int *last_col, const int *first_k, const int *last_k,            \
      const int *retain_sparsity, const double *eps, int64_t *flop, size_t length_a,               \
      size_t length_b
#define ARGUMENTS                                                                                  \
  op_a, op_b, alpha, a, b, beta, c, first_row, last_row, first_col, last_col, first_k, last_k,     \
      retain_sparsity, eps, flop, length_a, length_b

typedef void multiply(PARAMETERS);

static salvo_scalar scalar_at(salvo_type type, const void *address) {
  double parts[2] = {0, 0};
  for (int64_t i = 0; i < element_parts(type); i++)
    parts[i] = part_bytes(type) == sizeof(float) ? (double)((const float *)address)[i]
                                                 : ((const double *)address)[i];
  return (salvo_scalar){parts[0], parts[1]};
}

static int or_zero(const int *optional) {
  return optional ? *optional : 0;
}

static bool is_done_by_salvo(salvo_type type, PARAMETERS) {
  (void)length_a, (void)length_b;
  const struct request request = {
      .a = a,
      .b = b,
      .c = c,
      .type = type,
      .op_a = *op_a,
      .op_b = *op_b,
      .alpha = scalar_at(type, alpha),
      .beta = scalar_at(type, beta),
      .first = {or_zero(first_row), or_zero(first_col), or_zero(first_k)},
      .last = {or_zero(last_row), or_zero(last_col), or_zero(last_k)},
      .retain_sparsity = or_zero(retain_sparsity),
      .has_filter = eps != NULL,
      .eps = eps ? *eps : 0};
  salvo_dbcsr_meet_host();
  return salvo_dbcsr_try(&request, flop);
}

#define MULTIPLY(letter) "__dbcsr_api_MOD_dbcsr_multiply_" #letter

#define STAND_IN_FOR_MULTIPLY(letter, type)                                                        \
  DECLARE_STAND_IN(multiply, multiply_##letter, MULTIPLY(letter));                                 \
  void multiply_##letter(PARAMETERS) {                                                             \
    if (!is_done_by_salvo(type, ARGUMENTS))                                                        \
      ((multiply *)HOSTS_OWN(multiply_##letter, MULTIPLY(letter)))(ARGUMENTS);                     \
  }

STAND_IN_FOR_MULTIPLY(s, SALVO_FLOAT)
STAND_IN_FOR_MULTIPLY(d, SALVO_DOUBLE)
STAND_IN_FOR_MULTIPLY(c, SALVO_COMPLEX_FLOAT)
STAND_IN_FOR_MULTIPLY(z, SALVO_COMPLEX_DOUBLE)

#define CLEAR_POOLS "__dbcsr_lib_MOD_dbcsr_clear_mempools"

DECLARE_STAND_IN(any_function, clear_pools, CLEAR_POOLS);
void clear_pools(void) {
  salvo_dbcsr_release_memory();
  HOSTS_OWN(clear_pools, CLEAR_POOLS)();
}
