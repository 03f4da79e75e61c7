#include "multiply/operands.h"

#include "matrix/listing.h"
#include "matrix/symmetry.h"

salvo_status operand_list(const salvo_matrix *matrix, const struct problem *problem, int side,
                          const int16_t *log_norms, struct device *place, struct ref_list *list) {
  const struct listing listing = {.form = (int)problem->operand[side].op,
                                  .mirror_form = matrix_mirror_form(matrix),
                                  .log_norms = log_norms,
                                  .place = place};
  TRY(matrix_list_blocks(matrix, listing, list));
  const struct extent *outer = &problem->extent[outer_dimension(side)];
  const struct extent *inner = &problem->extent[INNER];
  if (!outer->is_limited && !inner->is_limited) return SALVO_SUCCESS;
  int64_t kept = 0;
  for (const struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++)
    if (limit_overlap(outer, ref_outer(ref, side)) != OUTSIDE &&
        limit_overlap(inner, ref_inner(ref, side)) != OUTSIDE)
      list->refs[kept++] = *ref;
  list->count = kept;
  return SALVO_SUCCESS;
}
