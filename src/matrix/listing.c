#include "matrix/listing.h"

#include "base/tuning.h"
#include "matrix/residence.h"

/* Sets where each row's images start, and returns their number. */
static int64_t count_images(const salvo_matrix *matrix, bool with_diagonal, int64_t *starts) {
  const struct axis *axis = matrix->distribution->axis;
#pragma omp parallel for schedule(static) if (axis[ROWS].local_count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < axis[ROWS].local_count; row++) {
    const salvo_range blocks = storage_row(&matrix->storage, row);
    starts[row] =
        blocks.end - blocks.begin - (!with_diagonal && matrix_diagonal_block(matrix, row) >= 0);
  }
  return counts_to_starts(starts, axis[ROWS].local_count);
}

static void list_row(const salvo_matrix *matrix, const struct listing *listing, int64_t row,
                     struct block_ref *stored, struct block_ref *image) {
  const struct storage *storage = &matrix->storage;
  const struct axis *axis = matrix->distribution->axis;
  const int64_t element = type_bytes(matrix->type);
  const salvo_range blocks = storage_row(storage, row);
  for (int64_t block = blocks.begin; block < blocks.end; block++) {
    struct block_ref ref = {.row = axis[ROWS].global[row],
                            .col = axis[COLS].global[storage->col[block]],
                            .offset = storage_place(storage, block, element)};
    if (listing->log_norms) ref.log_norm = listing->log_norms[block];
    stored[block] = ref_in_form(ref, listing->form);
    if (image && (ref.row != ref.col || listing->mirrors_diagonal))
      *image++ = ref_in_form(ref, listing->form ^ listing->mirror_form);
  }
}

salvo_status matrix_list_blocks(const salvo_matrix *matrix, struct listing listing,
                                struct ref_list *list) {
  TRY(storage_bring_index(matrix_storage(matrix)));
  struct pool *pool = &matrix->context->host;
  const int64_t rows = matrix->distribution->axis[ROWS].local_count;
  int64_t *starts =
      listing.mirror_form ? host_alloc(pool, LABEL_WORK, rows + 1, SIZEOF(int64_t)) : NULL;
  if (listing.mirror_form && !starts) return SALVO_ERROR_MEMORY;
  const int64_t images = starts ? count_images(matrix, listing.mirrors_diagonal, starts) : 0;
  const salvo_status status =
      refs_create(pool, images + matrix->storage.blocks, &matrix_storage(matrix)->values, list);
  list->place = listing.place;
  if (status == SALVO_SUCCESS) {
#pragma omp parallel for schedule(dynamic, 16) if (list->count >= PARALLEL_BLOCKS)
    for (int64_t row = 0; row < rows; row++)
      list_row(matrix, &listing, row, list->refs + images,
               starts ? list->refs + starts[row] : NULL);
  }
  host_free(pool, starts);
  return status;
}
