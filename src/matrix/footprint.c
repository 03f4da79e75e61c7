#include "matrix/footprint.h"

#include "matrix/numbering.h"

salvo_status line_set_create(struct scope *scope, int64_t count, struct line_set *set) {
  *set = (struct line_set){count, SCOPE_NEW(scope, int32_t, count),
                           SCOPE_NEW(scope, int64_t, count + 1)};
  return scope->status;
}

void line_set_lay_out(struct line_set *set, const int32_t *sizes) {
  for (int64_t line = 0; line < set->count; line++)
    set->first[line] = sizes ? sizes[set->global[line]] : 1;
  counts_to_starts(set->first, set->count);
}

static salvo_status list_lines(const struct footprint *f, struct numbering *lines,
                               struct scope *scope, struct line_set *set) {
  const struct axis *axis = f->distribution->axis;
  for (int64_t row = 0; f->touched & TOUCHED_ROWS && row < f->storage->rows; row++)
    if (storage_row(f->storage, row).begin < storage_row(f->storage, row).end)
      numbering_add(lines, axis[ROWS].global[row]);
  for (int64_t block = 0; f->touched & TOUCHED_COLS && block < f->storage->blocks; block++)
    numbering_add(lines, axis[COLS].global[f->storage->col[block]]);
  numbering_close(lines);
  TRY(line_set_create(scope, lines->count, set));
  numbering_list(lines, set->global);
  line_set_lay_out(set, f->sizes);
  return SALVO_SUCCESS;
}

static void fill_starts(const struct footprint *f, const struct numbering *lines,
                        const struct line_set *set) {
  const struct axis *axis = f->distribution->axis;
  const struct storage *storage = f->storage;
  for (int64_t row = 0; f->touched & TOUCHED_ROWS && row < storage->rows; row++)
    f->starts[row] = (int32_t)set->first[number_of(lines, axis[ROWS].global[row])];
  for (int64_t block = 0; f->touched & TOUCHED_COLS && block < storage->blocks; block++)
    f->starts[storage->rows + block] =
        (int32_t)set->first[number_of(lines, axis[COLS].global[storage->col[block]])];
}

salvo_status footprint_find(struct footprint footprint, struct scope *scope, struct line_set *set) {
  const int which = footprint.touched == TOUCHED_ROWS ? ROWS : COLS;
  struct scope work = scope_open(scope->pool, LABEL_WORK);
  struct numbering lines = numbering_open(footprint.distribution->axis[which].count, &work);
  const salvo_status status =
      lines.words ? list_lines(&footprint, &lines, scope, set) : work.status;
  if (lines.words && status == SALVO_SUCCESS && footprint.starts)
    fill_starts(&footprint, &lines, set);
  scope_close(&work);
  return status;
}
