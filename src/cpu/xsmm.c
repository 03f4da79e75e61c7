/* LIBXSMM 1.x's batch-reduce kernels, in the form that takes offsets: the form that takes addresses
 * overwrites them. */
#include "base/element.h"
#include "cpu/providers.h"

#include <libxsmm.h>

enum { BATCH = 64 };

union kernel {
  libxsmm_smmfunction_reducebatch_offs floats;
  libxsmm_dmmfunction_reducebatch_offs doubles;
};

/* LIBXSMM keeps the kernels that it has generated, so asking again is a look-up. */
static bool find_kernel(const struct cpu_operands *operands, int m, int n, int k,
                        union kernel *kernel) {
  const int flags =
      operands->b_is_column_major ? LIBXSMM_GEMM_FLAG_NONE : LIBXSMM_GEMM_FLAG_TRANS_B;
  const int ldb = operands->b_is_column_major ? k : n, prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  if (type_is_double(operands->type)) {
    kernel->doubles =
        libxsmm_dmmdispatch_reducebatch_offs(m, n, k, &m, &ldb, &m, NULL, NULL, &flags, &prefetch);
    return kernel->doubles != NULL;
  }
  kernel->floats =
      libxsmm_smmdispatch_reducebatch_offs(m, n, k, &m, &ldb, &m, NULL, NULL, &flags, &prefetch);
  return kernel->floats != NULL;
}

/* Its kernels step through a block with 32-bit numbers of bytes, and do not check them. */
static bool is_addressable(salvo_type type, int64_t m, int64_t n, int64_t k) {
  return max64(m * n, max64(m, n) * k) * type_bytes(type) <= INT32_MAX;
}

bool xsmm_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products) {
  const salvo_type type = operands->type;
  const struct product *end = products + block->count;
  union kernel kernel;
  for (const struct product *p = products; p < end; p++)
    if (p->k > 0 && (p == products || p->k != p[-1].k) &&
        !(is_addressable(type, block->m, block->n, p->k) &&
          find_kernel(operands, block->m, block->n, (int)p->k, &kernel)))
      return false;

  const int64_t element = type_bytes(type);
  void *c = (char *)operands->c + block->offset * element;
  if (block->overwrite) zero_bytes(c, element * block->m * block->n);
  for (const struct product *p = products; p < end;) {
    unsigned long long offsets[SIDES][BATCH], count = 0;
    const uint32_t k = p->k;
    for (; p < end && p->k == k && count < BATCH; p++, count++)
      for (int side = 0; side < SIDES; side++)
        offsets[side][count] = (unsigned long long)element * p->offset[side];
    if (k == 0) continue;
    find_kernel(operands, block->m, block->n, (int)k, &kernel);
    const void *a = operands->panel[SIDE_A], *b = operands->panel[SIDE_B];
    if (type_is_double(type))
      kernel.doubles(a, b, c, &count, offsets[SIDE_A], offsets[SIDE_B]);
    else
      kernel.floats(a, b, c, &count, offsets[SIDE_A], offsets[SIDE_B]);
  }
  return true;
}
