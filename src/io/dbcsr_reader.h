/* The three stages of reading a DBCSR file. The file has a section for each rank that wrote it, but
 * the ranks that read it split its index and its data evenly, without regard to those. Nothing is
 * allocated for a count before the file is known to have the bytes that it announces. */
#ifndef SALVO_IO_DBCSR_READER_H
#define SALVO_IO_DBCSR_READER_H

#include "io/dbcsr.h"
#include "matrix/symmetry.h"

enum { BLOCKS, ELEMENTS, COUNTS };

struct dbcsr_reader {
  struct source *source;
  struct comm *comm;
  struct scope scope;
  struct dbcsr_header {
    int32_t symmetry, sections, type, blocks[AXES];
  } header;
  int32_t *sizes[AXES];
  int64_t total[COUNTS];
  int64_t index_at, data_at, end; /* in bytes */
  /* This rank's share of the row starts, counted through all sections; the counts of the sections
   * that it touches; and their sums over the sections before those. */
  salvo_range row_starts;
  int32_t (*counts)[COUNTS];
  int64_t before[COUNTS];
  salvo_matrix *matrix;
};

/* A block that has elements. */
struct place {
  int32_t row, col;
  int64_t at; /* its first byte in the file; negative when stored row by row */
};

#define DBCSR_FAIL(reader, format, ...)                                                            \
  FAIL(SALVO_ERROR_FILE, "%s: " format, (reader)->source->path, __VA_ARGS__)

static inline salvo_status refuse_place(const struct dbcsr_reader *reader, struct place place) {
  return DBCSR_FAIL(reader, "block (%d, %d) overlaps another, or lies outside its rank's data",
                    place.row + 1, place.col + 1);
}

static inline int64_t row_starts_per_section(const struct dbcsr_reader *reader) {
  return (int64_t)reader->header.blocks[ROWS] + 1;
}

static inline int64_t element_bytes(const struct dbcsr_reader *reader) {
  return type_bytes((salvo_type)reader->header.type);
}

static inline int64_t place_elements(const struct dbcsr_reader *reader, struct place place) {
  return (int64_t)reader->sizes[ROWS][place.row] * reader->sizes[COLS][place.col];
}

/* Collective. Reads all that precedes the index, and checks that the rest is there. */
salvo_status dbcsr_read_layout(struct dbcsr_reader *reader, int64_t given_dimension);

/* Collective. Sends each block's place to the rank in whose share of the data it starts. A block
 * without elements is reserved in the matrix instead. */
salvo_status dbcsr_read_index(struct dbcsr_reader *reader, struct mail *places);

#endif
