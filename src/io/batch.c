#include "io/batch.h"

#include <math.h>

struct run {
  int64_t line;
  int32_t row, col, count;
  int32_t line_step, row_step, col_step;
};

int64_t batch_most_bytes(void) {
  return SIZEOF(struct batch) + BATCH_ENTRIES * (2 * SIZEOF(double) + SIZEOF(struct run) / 2);
}

int64_t batch_bytes(const struct batch *batch) {
  return SIZEOF(struct batch) + SIZEOF(double) * batch->count * batch->parts +
         SIZEOF(struct run) * batch->runs;
}

static void describe(struct file_description *file, const struct entry *entry) {
  file->any_above |= entry->row < entry->col;
  file->any_below |= entry->row > entry->col;
  if (isfinite(entry->value.re)) file->largest = fmax(file->largest, fabs(entry->value.re));
  if (isfinite(entry->value.im)) file->largest = fmax(file->largest, fabs(entry->value.im));
}

/* The second entry sets the steps, so each run but the last has two at least. */
static bool extend(struct run *run, const struct entry *entry) {
  const int64_t count = run->count;
  if (count == 1) {
    run->line_step = (int32_t)min64(entry->line - run->line, INT32_MAX);
    run->row_step = entry->row - run->row;
    run->col_step = entry->col - run->col;
  } else if (entry->row != run->row + count * run->row_step ||
             entry->col != run->col + count * run->col_step ||
             entry->line != run->line + count * run->line_step) {
    return false;
  }
  run->count++;
  return true;
}

salvo_status batch_parse(struct batch *batch, struct parser *parser) {
  *batch = (struct batch){.first = parser->entries};
  struct run *runs = (struct run *)(batch->values + (ptrdiff_t)2 * BATCH_ENTRIES);
  double *value = batch->values;
  for (; batch->count < BATCH_ENTRIES; batch->count++, parser->entries++) {
    struct entry entry = {0};
    TRY(parser->next(parser, &entry));
    if (parser->done) break;
    entry.line = parser->input.line;
    describe(&parser->description, &entry);
    *value++ = entry.value.re;
    if (parser->description.is_complex) *value++ = entry.value.im;
    if (batch->runs == 0 || !extend(&runs[batch->runs - 1], &entry))
      runs[batch->runs++] =
          (struct run){.line = entry.line, .row = entry.row, .col = entry.col, .count = 1};
  }
  batch->parts = parser->description.is_complex ? 2 : 1;
  memmove(value, runs, (size_t)batch->runs * sizeof *runs);
  return SALVO_SUCCESS;
}

salvo_status batch_visit(const struct batch *batch, entry_visitor visit, void *state) {
  const double *value = batch->values;
  const struct run *runs = (const struct run *)(value + (int64_t)batch->count * batch->parts);
  for (const struct run *run = runs; run < runs + batch->runs; run++)
    for (int64_t i = 0; i < run->count; i++, value += batch->parts) {
      const struct entry entry = {(int32_t)(run->row + i * run->row_step),
                                  (int32_t)(run->col + i * run->col_step),
                                  {value[0], batch->parts == 2 ? value[1] : 0},
                                  run->line + i * run->line_step};
      TRY(visit(&entry, state));
    }
  return SALVO_SUCCESS;
}
