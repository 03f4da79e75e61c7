#include "engine/gpu/matvec.h"

#include "base/tuning.h"
#include "device/arrays.h"
#include "device/launch.h"
#include "engine/gpu/lines.h"

/* The shares of rows without blocks stay zero. */
salvo_status device_reserve_matvec(struct matvec *matvec, struct workspace workspace) {
  const int64_t count = MATVEC_SHARES * matvec->length, element = type_bytes(matvec->a.type);
  if (!matvec->place) {
    matvec->shares = host_memory_at(scope_alloc(workspace.host, count, element));
    return workspace.host->status;
  }
  TRY(device_axis_lines(matvec->place, matvec->a.extent, &matvec->lines));
  matvec->shares = scratch_filled(workspace.device, count, element, 0);
  return workspace.device->status;
}

static void multiply_row(const struct matvec *matvec, int64_t row, const void *x) {
  const struct sparse *a = &matvec->a;
  const struct extent *rows = &a->extent[ROWS], *cols = &a->extent[COLS];
  const int64_t element = type_bytes(a->type), i = rows->global[row];
  const struct axpy column = {.rows = rows->size[i], .cols = 1, .action = AXPY_ADD};
  const salvo_range blocks = storage_row(a->storage, row);
  for (int64_t block = blocks.begin; block < blocks.end; block++) {
    const int64_t share = (block - blocks.begin) % MATVEC_SHARES,
                  j = cols->global[a->storage->col[block]], left = matvec_col_start(matvec, block);
    void *sums = host_address(matvec->shares,
                              (share * matvec->length + matvec_row_start(matvec, row)) * element);
    const char *values = storage_values(a->storage, block, element);
    for (int64_t c = 0; c < cols->size[j]; c++)
      block_axpy(a->type, sums, values + c * column.rows * element, &column,
                 element_get(a->type, x, left + c));
  }
}

static void multiply_on_host(const struct matvec *matvec, struct acc_memory x,
                             struct acc_memory y) {
  const struct storage *a = matvec->a.storage;
  const int64_t bytes = matvec->length * type_bytes(matvec->a.type);
  zero_bytes(host_address(matvec->shares, 0), MATVEC_SHARES * bytes);
#pragma omp parallel for schedule(dynamic, 4) if (a->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < a->rows; row++) multiply_row(matvec, row, host_address(x, 0));
  for (int64_t share = 0; share < MATVEC_SHARES; share++)
    axpy_array(NULL, matvec->a.type, y, acc_at(matvec->shares, share * bytes), matvec->length,
               AXPY_ADD, salvo_real(1));
}

void device_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y) {
  const struct sparse *a = &matvec->a;
  struct device *device = matvec->place;
  axpy_array(device, a->type, y, y, matvec->length, AXPY_FILL, salvo_real(0));
  if (a->storage->blocks == 0) return;
  if (!device) {
    multiply_on_host(matvec, x, y);
    return;
  }
  /* About one item for each element of a row. */
  const int64_t team =
      min64(a->extent[ROWS].largest, 2 * ceil_div(matvec->length, a->storage->rows));
  LAUNCH_TYPED(device, a->type, matvec, storage_arrays(a->storage), matvec->lines, matvec->starts,
               x, matvec->shares, a->storage->rows * MATVEC_SHARES * team, team, matvec->length,
               a->storage->rows);
  LAUNCH_TYPED(device, a->type, add_layers, y, matvec->shares, matvec->length * type_parts(a->type),
               MATVEC_SHARES);
}
