/* Builds the matrix of a DBCSR file: first its pattern, and then its values, which each rank reads
 * in pieces and sends straight to their places in the owners' storage. */
#include "io/dbcsr_reader.h"
#include "matrix/route.h"

#include <stdlib.h>

/* A rank reads its share of the data in so many pieces, as far as their bounds allow. */
enum { PIECES = 8, SMALLEST_PIECE_BYTES = 1 << 16, LARGEST_PIECE_BYTES = 1 << 22 };

/* The blocks that start in this rank's share of the data. */
struct share {
  struct place *places;
  int64_t count;
  int64_t next; /* the first that is still to be read */
  struct buffer piece;
};

static int64_t begin_of(struct place place) {
  return llabs(place.at);
}

static int64_t end_of(const struct dbcsr_reader *reader, struct place place) {
  return begin_of(place) + place_elements(reader, place) * element_bytes(reader);
}

static int by_begin(const void *a, const void *b) {
  const int64_t x = begin_of(*(const struct place *)a), y = begin_of(*(const struct place *)b);
  return (x > y) - (x < y);
}

/* Blocks that do not overlap take no more memory than the file has bytes. */
static salvo_status check_data(struct dbcsr_reader *reader, const struct share *share) {
  int64_t taken = share->count > 0 ? end_of(reader, share->places[share->count - 1]) : 0;
  TRY(source_reach(reader->source, reader->end + 1));
  TRY(comm_reduce_lower_ranks(reader->comm, REDUCE_MAX, &taken, 1));
  for (int64_t i = 0; i < share->count; taken = end_of(reader, share->places[i++]))
    if (begin_of(share->places[i]) < taken) return refuse_place(reader, share->places[i]);
  if (reader->source->bytes > reader->end)
    return DBCSR_FAIL(reader, "%s", "the file goes on after the end of its data");
  return SALVO_SUCCESS;
}

static salvo_status build_pattern(struct dbcsr_reader *reader, const struct share *share) {
  salvo_status status = SALVO_SUCCESS;
  for (int64_t i = 0; i < share->count && status == SALVO_SUCCESS; i++)
    status = salvo_matrix_reserve_block(reader->matrix, share->places[i].row, share->places[i].col);
  TRY(comm_agree(reader->comm, status));
  TRY(salvo_matrix_assemble(reader->matrix));
  int64_t stored = reader->matrix->storage.blocks;
  TRY(comm_reduce_integers(reader->comm, REDUCE_SUM, &stored, 1));
  const int64_t repeats = reader->total[BLOCKS] - stored;
  return comm_agree(reader->comm,
                    repeats
                        ? DBCSR_FAIL(reader, "%" PRId64 " of its blocks are given twice", repeats)
                        : SALVO_SUCCESS);
}

/* A ref to the position that the matrix stores, with the form in which that takes the values. */
static struct block_ref ref_to(const salvo_matrix *matrix, struct place place, const char *values) {
  struct block_ref ref = {.row = place.row, .col = place.col, .offset = (int64_t)(uintptr_t)values};
  if (!matrix_stores(matrix, ref.row, ref.col)) ref = ref_in_form(ref, matrix_mirror_form(matrix));
  if (place.at < 0) ref.tag ^= FORM_TRANSPOSE;
  ref.key = distribution_rank(matrix->distribution, ref.row, ref.col);
  return ref;
}

/* Collective, but the result is this rank's. A piece has one block at least, if any is left. */
static salvo_status read_piece(struct dbcsr_reader *reader, struct share *share,
                               struct ref_list *list) {
  const int64_t even = items_per_rank(reader->comm, reader->end - reader->data_at),
                most = min64(LARGEST_PIECE_BYTES, max64(SMALLEST_PIECE_BYTES, even / PIECES));
  const int64_t first = share->next,
                begin = first < share->count ? begin_of(share->places[first]) : 0;
  int64_t bytes = 0;
  for (; share->next < share->count; share->next++) {
    const int64_t with_it = end_of(reader, share->places[share->next]) - begin;
    if (bytes > 0 && with_it > most) break;
    bytes = with_it;
  }
  struct pool *pool = reader->scope.pool;
  salvo_status status = buffer_ensure_size(pool, &share->piece, LABEL_FILES, bytes, 0);
  if (status == SALVO_SUCCESS) status = refs_create(pool, share->next - first, NULL, list);
  TRY(source_read(reader->source, status, begin, share->piece.data, bytes));
  for (int64_t i = 0; i < list->count; i++) {
    const struct place place = share->places[first + i];
    list->refs[i] =
        ref_to(reader->matrix, place, (const char *)share->piece.data + (begin_of(place) - begin));
  }
  return SALVO_SUCCESS;
}

static void store_blocks(const salvo_matrix *matrix, const struct ref_list *list) {
  const struct axis *axis = matrix->distribution->axis;
  for (int64_t i = 0; i < list->count; i++) {
    const struct block_ref *ref = &list->refs[i];
    const int64_t block =
        storage_find(&matrix->storage, axis[ROWS].local[ref->row], axis[COLS].local[ref->col]);
    const struct axpy copy = {
        .rows = axis[ROWS].size[ref->row], .cols = axis[COLS].size[ref->col], .form = ref->tag};
    block_axpy(matrix->type, storage_values(&matrix->storage, block, type_bytes(matrix->type)),
               ref_values(list, ref), &copy, salvo_real(1));
  }
}

static salvo_status read_values(struct dbcsr_reader *reader, struct share *share) {
  const salvo_matrix *matrix = reader->matrix;
  const struct block_shapes shapes = {reader->sizes[ROWS], reader->sizes[COLS], matrix->type};
  for (int64_t goes_on = true; goes_on;) {
    struct ref_list list = {0};
    salvo_status status = read_piece(reader, share, &list);
    status = refs_route(reader->comm, &matrix->context->timers, status, &list, shapes);
    if (status == SALVO_SUCCESS) store_blocks(matrix, &list);
    refs_release(&list);
    TRY(status);
    goes_on = share->next < share->count;
    TRY(comm_reduce_integers(reader->comm, REDUCE_MAX, &goes_on, 1));
  }
  return SALVO_SUCCESS;
}

static salvo_status create_matrix(struct dbcsr_reader *reader, salvo_grid *grid, const char *name) {
  const struct dbcsr_header *header = &reader->header;
  salvo_distribution *distribution = NULL;
  TRY(salvo_distribution_create(grid, header->blocks[ROWS], header->blocks[COLS],
                                reader->sizes[ROWS], reader->sizes[COLS], NULL, NULL,
                                &distribution));
  const salvo_status status =
      salvo_matrix_create(distribution, name, (salvo_type)header->type,
                          (salvo_symmetry)header->symmetry, &reader->matrix);
  salvo_distribution_destroy(distribution);
  return status;
}

static salvo_status read_blocks(struct dbcsr_reader *reader, struct mail *places,
                                struct share *share) {
  /* DBCSR leaves the filter's noise in a product's diagonal blocks, and a file is read as it is. */
  TRY(salvo_matrix_trust_symmetry(reader->matrix));
  TRY(dbcsr_read_index(reader, places));
  int64_t bytes = 0;
  share->places = mail_take(places, &bytes);
  share->count = bytes / SIZEOF(struct place);
  if (share->count > 0) qsort(share->places, (size_t)share->count, sizeof(struct place), by_begin);
  TRY(comm_agree(reader->comm, check_data(reader, share)));
  TRY(build_pattern(reader, share));
  return read_values(reader, share);
}

salvo_status dbcsr_read(salvo_grid *grid, struct source *source, const char *name,
                        int64_t given_dimension, salvo_matrix **matrix) {
  salvo_context *context = grid->context;
  struct dbcsr_reader reader = {
      .source = source, .comm = &context->comm, .scope = scope_open(&context->host, LABEL_FILES)};
  struct mail places = {.context = context};
  struct share share = {0};
  salvo_status status = dbcsr_read_layout(&reader, given_dimension);
  if (status == SALVO_SUCCESS) status = create_matrix(&reader, grid, name);
  if (status == SALVO_SUCCESS) status = read_blocks(&reader, &places, &share);
  buffer_release(&context->host, &share.piece);
  mail_release(&places);
  scope_close(&reader.scope);
  *matrix = reader.matrix;
  return status;
}
