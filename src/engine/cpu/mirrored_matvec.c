/* The images of many rows add to one element of y. So the rows are cut into parts, each with a copy
 * of the stretch of y that it reaches. The matrix alone decides the parts, and with them the order
 * of the sums. */
#include "engine/cpu/mirrored_matvec.h"

#include "base/tuning.h"
#include "cpu/prefetcher.h"

struct matvec_part {
  salvo_range rows;
  salvo_range reach; /* in elements of y */
  char *sums;
};

/* A stored block, with the pieces of the vectors at its rows and at its columns. */
struct block_and_vectors {
  const void *values;
  int64_t rows, cols;
  const void *x[AXES];
  void *y[AXES];
  int form; /* of the image; 0 on the diagonal, where there is none */
};

#define REAL float
#define NAME(x) x##_floats
#include "engine/cpu/mirrored_matvec_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "engine/cpu/mirrored_matvec_template.h"

/* Cuts the rows into so many parts of about equal work, and returns the sum of their reaches. */
static int64_t cut_parts(const struct matvec *matvec, struct matvec_part *parts, int64_t count) {
  const struct storage *storage = matvec->a.storage;
  const struct extent *cols = &matvec->a.extent[COLS];
  int64_t total = 0;
  for (int64_t part = 0, row = 0; part < count; part++) {
    const int64_t first_row = row, limit = (storage->elements / count + 1) * (part + 1);
    salvo_range reach = {INT64_MAX, 0};
    for (; row < storage->rows && storage->offset[storage->row_start[row]] < limit; row++) {
      const salvo_range blocks = storage_row(storage, row);
      if (blocks.begin == blocks.end) continue;
      reach.begin = min64(reach.begin, matvec_col_start(matvec, blocks.begin));
      reach.end = max64(reach.end, matvec_col_start(matvec, blocks.end - 1) +
                                       cols->size[cols->global[storage->col[blocks.end - 1]]]);
    }
    reach.begin = min64(reach.begin, reach.end);
    parts[part] = (struct matvec_part){{first_row, row}, reach, NULL};
    total += reach.end - reach.begin;
  }
  return total;
}

salvo_status mirrored_matvec_reserve(struct matvec *matvec, struct scope *scope) {
  const struct storage *storage = matvec->a.storage;
  const int64_t element = type_bytes(matvec->a.type);
  if (storage->blocks == 0) return SALVO_SUCCESS;
  int64_t count = min64(storage->elements * element / PARALLEL_BYTES + 1, MOST_MATVEC_PARTS);
  int64_t total = 0;
  struct matvec_part *parts = SCOPE_NEW(scope, struct matvec_part, count);
  TRY(scope->status);
  /* Parts that reach far cost a copy of y each, so there are fewer of them. Two always fit. */
  const int64_t allowed = 2 * matvec->length + storage->elements / ELEMENTS_PER_PARTIAL_SUM;
  while ((total = cut_parts(matvec, parts, count)) > allowed) count -= ceil_div(count, 4);
  char *sums = scope_alloc(scope, total, element);
  TRY(scope->status);
  for (struct matvec_part *part = parts; part < parts + count; part++) {
    part->sums = sums;
    sums += (part->reach.end - part->reach.begin) * element;
  }
  matvec->parts = parts;
  matvec->part_count = count;
  return SALVO_SUCCESS;
}

static void multiply_part(const struct matvec *matvec, const struct matvec_part *part,
                          const char *x, void *y) {
  const struct sparse *a = &matvec->a;
  const struct storage *storage = a->storage;
  const struct extent *rows = &a->extent[ROWS], *cols = &a->extent[COLS];
  const int64_t element = type_bytes(a->type);
  zero_bytes(part->sums, (part->reach.end - part->reach.begin) * element);
  for (int64_t row = part->rows.begin; row < part->rows.end; row++) {
    const int32_t i = rows->global[row];
    const int64_t top = matvec_row_start(matvec, row);
    for (int64_t block = storage->row_start[row]; block < storage->row_start[row + 1]; block++) {
      const int32_t j = cols->global[storage->col[block]];
      const int64_t left = matvec_col_start(matvec, block);
      const struct block_and_vectors work = {
          storage_values(storage, block, element),
          rows->size[i],
          cols->size[j],
          {x + top * element, x + left * element},
          {(char *)y + top * element, part->sums + (left - part->reach.begin) * element},
          i == j ? 0 : a->mirror_form};
      prefetch_stretch(work.values, PREFETCH_BYTES / 2,
                       min64(work.rows * work.cols * element, PREFETCH_BYTES / 4));
      if (type_is_complex(a->type))
        (type_is_double(a->type) ? multiply_complex_doubles : multiply_complex_floats)(&work);
      else
        (type_is_double(a->type) ? multiply_real_doubles : multiply_real_floats)(&work);
    }
  }
}

static void add_parts(const struct matvec *matvec, salvo_range stretch, char *y) {
  const int64_t element = type_bytes(matvec->a.type);
  for (const struct matvec_part *part = matvec->parts; part < matvec->parts + matvec->part_count;
       part++) {
    const int64_t begin = max64(stretch.begin, part->reach.begin);
    const int64_t length = min64(stretch.end, part->reach.end) - begin;
    if (length > 0)
      block_axpy(
          matvec->a.type, y + begin * element, part->sums + (begin - part->reach.begin) * element,
          &(struct axpy){.rows = (int32_t)length, .cols = 1, .action = AXPY_ADD}, salvo_real(1));
  }
}

void mirrored_matvec(const struct matvec *matvec, const void *x, void *y) {
  enum { STRETCH = 1024 };
  if (matvec->part_count == 0) return;
#pragma omp parallel if (matvec->part_count > 1)
  {
#pragma omp for schedule(dynamic)
    for (int64_t part = 0; part < matvec->part_count; part++)
      multiply_part(matvec, &matvec->parts[part], x, y);
#pragma omp for schedule(static)
    for (int64_t first = 0; first < matvec->length; first += STRETCH)
      add_parts(matvec, (salvo_range){first, first + STRETCH}, y);
  }
}
