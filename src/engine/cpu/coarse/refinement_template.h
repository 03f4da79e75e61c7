/* The loops behind refinement.c, over one real type. Define REAL and NAME(x) before including. */

/* Whether the norm is surely below eps. */
static bool NAME(is_negligible)(const REAL *values, int64_t count, double eps) {
  enum { CHAINS = 4 };
  const double inverse = 1 / eps;
  double squares[CHAINS] = {0};
  if (count > 0 && fabs((double)values[0]) >= eps) return false;
  int64_t i = 0;
  for (; i + CHAINS <= count; i += CHAINS)
    for (int chain = 0; chain < CHAINS; chain++)
      squares[chain] += share_of_eps((double)values[i + chain], eps, inverse);
  for (; i < count; i++) squares[0] += share_of_eps((double)values[i], eps, inverse);
  return squares[0] + squares[1] + squares[2] + squares[3] < 1 - SQUARES_MARGIN;
}

/* The height is in reals. */
static ALWAYS_INLINE void NAME(refine_blocks)(const struct coarsening *coarsening,
                                              const struct draft *draft, struct fine_row *fine,
                                              struct cursor *cursor, int64_t height) {
  const struct membership down = coarsening->groups[ROWS].of_block[fine->row];
  const int32_t *widths = fine->job->load->dimension[COLS].size;
  const int64_t parts = type_parts(fine->job->problem->type);
  const int64_t step = parts * coarsening->load.dimension[ROWS].size[down.group];
  const double eps = fine->job->problem->eps, inverse = 1 / eps;
  struct cursor at = *cursor;
  for (const struct source *source = draft->sources, *last = source + draft->source_count;
       source < last; source++) {
    const int32_t end = source->end_col;
    at = take_old_before(fine, at, source->first_col);
    if (source->is_negligible && next_old_col(fine) >= end) continue;
    const bool is_plain = are_plain(fine, source->first_col, end);
    const REAL *from = (const REAL *)source->values + parts * down.first_element;
    for (int32_t col = source->first_col; col < end; col++) {
      REAL *to = (REAL *)at.values;
      double squares = 0;
      for (int32_t j = widths[col]; j > 0; j--, to += height, from += step) {
        double column = 0;
        for (int64_t i = 0; i < height; i++) {
          to[i] = from[i];
          column += share_of_eps((double)from[i], eps, inverse);
        }
        squares += column;
      }
      if (is_plain && fabs(squares - 1) > SQUARES_MARGIN) {
        /* Without a branch, as nothing predicts which blocks stay. */
        const int64_t stays = squares > 1;
        *at.col = col;
        at.col += stays;
        at.values += ((char *)to - at.values) & -stays;
      } else if (block_is_stored(fine->job, fine->row, col)) {
        at = finish_block(fine, at, col, true);
      }
    }
  }
  *cursor = at;
}

static void NAME(refine_row)(const struct coarsening *coarsening, const struct draft *draft,
                             struct fine_row *fine, struct cursor *cursor) {
  WITH_FIXED_HEIGHT((int64_t)type_parts(fine->job->problem->type) *
                        fine->job->load->dimension[ROWS].size[fine->row],
                    NAME(refine_blocks), coarsening, draft, fine, cursor);
}

#undef REAL
#undef NAME
