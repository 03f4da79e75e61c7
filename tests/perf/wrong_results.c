/* Stand-ins for two of salvo's calls, whose results are 1 % too large. */
#include <salvo.h>

__typeof__(salvo_multiply) wrong_multiply;
__typeof__(salvo_density_matrix) wrong_density_matrix;

salvo_status wrong_multiply(salvo_op op_a, salvo_op op_b, salvo_scalar alpha, const salvo_matrix *a,
                            const salvo_matrix *b, salvo_scalar beta, salvo_matrix *c,
                            const salvo_multiply_options *options, int64_t *flop) {
  return salvo_multiply(op_a, op_b, salvo_real(1.01 * alpha.re), a, b, beta, c, options, flop);
}

salvo_status wrong_density_matrix(const salvo_matrix *h, const salvo_matrix *s,
                                  const salvo_matrix *s_inverse_root, int64_t occupied,
                                  salvo_matrix *p, const salvo_solver_options *options,
                                  salvo_solver_result *result) {
  const salvo_status status =
      salvo_density_matrix(h, s, s_inverse_root, occupied, p, options, result);
  return status == SALVO_SUCCESS ? salvo_matrix_scale(p, salvo_real(1.01)) : status;
}
