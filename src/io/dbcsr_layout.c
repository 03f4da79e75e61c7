/* The header, block sizes and counts of a DBCSR file, which say where its other parts lie. */
#include "io/bytes.h"
#include "io/dbcsr_reader.h"
#include "io/dimension.h"

enum { LETTER = DBCSR_MAGIC_BYTES + DBCSR_NAME_BYTES };

bool dbcsr_recognises(struct input *input) {
  return input_peek(input, 5) == 5 && memcmp(input_bytes(input), DBCSR_MAGIC, 5) == 0;
}

/* Collective. Moves the reader's end past the next part of the file, which must be there. */
static salvo_status expect(struct dbcsr_reader *reader, int64_t count, int64_t each,
                           const char *what) {
  const int64_t beyond_any_file = (int64_t)1 << 58;
  reader->end += min64(count, beyond_any_file) * each;
  TRY(source_reach(reader->source, reader->end));
  const int64_t missing = reader->end - reader->source->bytes;
  if (missing <= 0) return SALVO_SUCCESS;
  return comm_agree(reader->comm, DBCSR_FAIL(reader,
                                             "the file ends %" PRId64
                                             " bytes before the end of %s; is it cut short?",
                                             missing, what));
}

static salvo_status parse_header(struct dbcsr_reader *reader, const char *bytes) {
  struct dbcsr_header *header = &reader->header;
  const char *letters = DBCSR_SYMMETRY_LETTERS;
  const char *letter = bytes[LETTER] ? strchr(letters, bytes[LETTER]) : NULL;
  const int32_t code = int32_at(bytes + LETTER + 5);
  if (memcmp(bytes, DBCSR_MAGIC, DBCSR_MAGIC_BYTES) != 0)
    return DBCSR_FAIL(reader, "this version of DBCSR's format is not %s", DBCSR_MAGIC);
  if (!letter) return DBCSR_FAIL(reader, "byte %d is none of the symmetries %s", LETTER, letters);
  if (code < 1 || code > 7 || code % 2 == 0)
    return DBCSR_FAIL(reader, "the element type is %d, not 1, 3, 5 or 7; is the file big-endian?",
                      code);
  *header = (struct dbcsr_header){(int32_t)(letter - letters),
                                  int32_at(bytes + LETTER + 1),
                                  (code + 1) / 2,
                                  {int32_at(bytes + LETTER + 9), int32_at(bytes + LETTER + 13)}};
  if (header->sections < 1 || header->blocks[ROWS] < 0 || header->blocks[COLS] < 0)
    return DBCSR_FAIL(reader, "the header gives %d ranks and %d x %d blocks", header->sections,
                      header->blocks[ROWS], header->blocks[COLS]);
  return SALVO_SUCCESS;
}

static salvo_status read_header(struct dbcsr_reader *reader) {
  const bool is_root = reader->comm->rank == 0;
  char bytes[DBCSR_HEADER_BYTES] = "";
  TRY(expect(reader, DBCSR_HEADER_BYTES, 1, "its header"));
  salvo_status status =
      source_read(reader->source, SALVO_SUCCESS, 0, bytes, is_root ? DBCSR_HEADER_BYTES : 0);
  if (is_root && status == SALVO_SUCCESS) status = parse_header(reader, bytes);
  TRY(comm_agree(reader->comm, status));
  return comm_broadcast(reader->comm, &reader->header, sizeof reader->header, 0);
}

static salvo_status check_sizes(const struct dbcsr_reader *reader) {
  const int32_t *blocks = reader->header.blocks;
  int64_t largest[AXES] = {0, 0};
  for (int which = 0; which < AXES; which++)
    for (int32_t i = 0; i < blocks[which]; i++) {
      if (reader->sizes[which][i] < 0)
        return DBCSR_FAIL(reader, "a block size is %d", reader->sizes[which][i]);
      largest[which] = max64(largest[which], reader->sizes[which][i]);
    }
  if (largest[ROWS] * largest[COLS] > INT32_MAX)
    return DBCSR_FAIL(reader, "a block would be %" PRId64 " x %" PRId64, largest[ROWS],
                      largest[COLS]);
  if (reader->header.symmetry != SALVO_GENERAL &&
      (blocks[ROWS] != blocks[COLS] || memcmp(reader->sizes[ROWS], reader->sizes[COLS],
                                              (size_t)blocks[ROWS] * sizeof(int32_t)) != 0))
    return DBCSR_FAIL(reader, "%s",
                      "the matrix has a symmetry, but its row and column block sizes differ");
  return SALVO_SUCCESS;
}

static salvo_status allocate_sizes(struct dbcsr_reader *reader, int64_t count) {
  reader->sizes[ROWS] = SCOPE_NEW(&reader->scope, int32_t, count);
  TRY(reader->scope.status);
  reader->sizes[COLS] = reader->sizes[ROWS] + reader->header.blocks[ROWS];
  return SALVO_SUCCESS;
}

/* The other ranks take memory for the sizes only once rank 0 has found them sound. */
static salvo_status read_sizes(struct dbcsr_reader *reader) {
  const bool is_root = reader->comm->rank == 0;
  const int64_t count = (int64_t)reader->header.blocks[ROWS] + reader->header.blocks[COLS],
                bytes = count * SIZEOF(int32_t);
  TRY(expect(reader, bytes, 1, "the block sizes"));
  salvo_status status = is_root ? allocate_sizes(reader, count) : SALVO_SUCCESS;
  status = source_read(reader->source, status, DBCSR_HEADER_BYTES, reader->sizes[ROWS],
                       is_root ? bytes : 0);
  if (is_root && status == SALVO_SUCCESS) status = check_sizes(reader);
  TRY(comm_agree(reader->comm, status));
  TRY(comm_agree(reader->comm, is_root ? SALVO_SUCCESS : allocate_sizes(reader, count)));
  return comm_broadcast(reader->comm, reader->sizes[ROWS], bytes, 0);
}

static salvo_status read_counts(struct dbcsr_reader *reader) {
  const int64_t at = reader->end, each = sizeof *reader->counts,
                per_section = row_starts_per_section(reader);
  TRY(expect(reader, reader->header.sections, each, "the ranks' counts"));
  reader->row_starts = own_share(reader->comm, reader->header.sections * per_section);
  const int64_t first = reader->row_starts.begin / per_section,
                touched = ceil_div(reader->row_starts.end, per_section) - first;
  reader->counts = scope_alloc(&reader->scope, touched, each);
  salvo_status status = source_read(reader->source, reader->scope.status, at + first * each,
                                    reader->counts, touched * each);
  /* A section counts on the rank that has its last row start. */
  for (int64_t i = 0; status == SALVO_SUCCESS && first + i < reader->row_starts.end / per_section;
       i++)
    for (int which = 0; which < COUNTS; which++) {
      if (reader->counts[i][which] < 0)
        status = DBCSR_FAIL(reader, "rank %" PRId64 " has a negative count", first + i);
      reader->total[which] += reader->counts[i][which];
    }
  TRY(comm_agree(reader->comm, status));
  copy_bytes(reader->before, reader->total, sizeof reader->before);
  TRY(comm_reduce_lower_ranks(reader->comm, REDUCE_SUM, reader->before, COUNTS));
  return comm_reduce_integers(reader->comm, REDUCE_SUM, reader->total, COUNTS);
}

/* The data vouch for the sizes of the blocks that are stored, but not for those of an empty row. */
static salvo_status check_dimensions(const struct dbcsr_reader *reader, int64_t given_dimension) {
  enum { CREDIBLE_MEAN_EDGE = 256 };
  const int64_t elements = reader->total[ELEMENTS];
  for (int which = 0; which < AXES; which++) {
    const int64_t blocks = reader->header.blocks[which];
    int64_t dimension = 0;
    for (int64_t i = 0; i < blocks; i++) dimension += reader->sizes[which][i];
    if (dimension > given_dimension &&
        !dimension_is_credible(dimension, max64(CREDIBLE_MEAN_EDGE * blocks, elements)))
      return DBCSR_FAIL(reader,
                        "%" PRId64 " block sizes sum to %" PRId64 ", with only %" PRId64
                        " elements stored; is one garbled? If not, give block sizes",
                        blocks, dimension, elements);
  }
  return SALVO_SUCCESS;
}

salvo_status dbcsr_read_layout(struct dbcsr_reader *reader, int64_t given_dimension) {
  TRY(read_header(reader));
  TRY(read_sizes(reader));
  TRY(read_counts(reader));
  reader->index_at = reader->end;
  const int64_t row_starts = reader->header.sections * row_starts_per_section(reader),
                blocks = reader->total[BLOCKS];
  TRY(expect(reader, row_starts + min64(2 * blocks, INT64_MAX - row_starts), SIZEOF(int32_t),
             "the index"));
  TRY(comm_agree(reader->comm, check_dimensions(reader, given_dimension)));
  reader->data_at = reader->end;
  return expect(reader, reader->total[ELEMENTS], element_bytes(reader), "the data");
}
