#include "perf_case.h"

#include "perf_tokens.h"
#include "world.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Every rank lists the sizes of all blocks, so a garbled dimension must be refused first. */
enum { MAX_BLOCKS = 1 << 24 };

static const char dim_letters[] = "MNK", matrix_letters[] = "ABC";

struct reader {
  struct input input;
  struct perf_case *perf;
  char what[64];
  int64_t c_symmetry_line;
};

/* A field's name, such as "the sparsity of A". */
static const char *name(struct reader *reader, const char *words, char letter) {
  snprintf(reader->what, sizeof reader->what, "%s %c", words, letter);
  return reader->what;
}

static enum outcome read_head(struct reader *reader, int ranks) {
  struct input *input = &reader->input;
  int64_t cols = 0;
  STEP(take_integer(input, "the number of grid columns", INT32_MIN, INT32_MAX, &cols));
  if (cols > 0 && ranks % cols != 0)
    return REFUSE(input, "%" PRId64 " grid columns do not divide %d rank%s; 0 fits any number",
                  cols, ranks, ranks == 1 ? "" : "s");
  reader->perf->grid_cols = cols > 0 ? (int)cols : 0;
  bool one_sided = false; /* it never affects the result */
  STEP(take_logical(input, "the one-sided flag", &one_sided));
  const char *operation = NULL;
  STEP(take_word(input, "the operation", &operation));
  if (strcasecmp(operation, "dbcsr_multiply") != 0)
    return REFUSE(input, "the operation is \"%.40s\"; expected dbcsr_multiply", operation);
  for (int d = 0; d < DIMS; d++)
    STEP(take_integer(input, name(reader, "the dimension", dim_letters[d]), 1, INT32_MAX - 1,
                      &reader->perf->dims[d].elements));
  return SUCCEEDED;
}

static enum outcome read_sparsities(struct reader *reader) {
  for (int i = 0; i < MATRICES; i++) {
    double value = 0;
    STEP(take_real(&reader->input, name(reader, "the sparsity of", matrix_letters[i]), &value));
    if (!(value <= 100))
      return REFUSE(&reader->input, "%s is %g; expected at most 1, or a percentage", reader->what,
                    value);
    reader->perf->absent[i] = value > 1 ? value / 100 : value;
  }
  return SUCCEEDED;
}

static enum outcome read_letters(struct reader *reader) {
  struct input *input = &reader->input;
  struct perf_case *perf = reader->perf;
  for (int i = MATRIX_A; i <= MATRIX_B; i++) {
    char letter = 0;
    STEP(take_letter(input, name(reader, "the transpose of", matrix_letters[i]), &letter));
    if (!strchr("NTC", letter))
      return REFUSE(input, "%s is %c; expected N, T or C", reader->what, letter);
    if (letter == 'T') perf->op[i] = SALVO_OP_TRANSPOSE;
    if (letter == 'C') perf->op[i] = SALVO_OP_CONJUGATE_TRANSPOSE;
  }
  static const int sides[MATRICES][2] = {{DIM_M, DIM_K}, {DIM_N, DIM_K}, {DIM_M, DIM_N}};
  for (int i = 0; i < MATRICES; i++) {
    STEP(
        take_letter(input, name(reader, "the symmetry of", matrix_letters[i]), &perf->symmetry[i]));
    if (perf->symmetry[i] != 'N' &&
        perf->dims[sides[i][0]].elements != perf->dims[sides[i][1]].elements)
      return REFUSE(input, "%s is %c, which needs %c = %c", reader->what, perf->symmetry[i],
                    dim_letters[sides[i][0]], dim_letters[sides[i][1]]);
  }
  reader->c_symmetry_line = input->line;
  return SUCCEEDED;
}

static enum outcome read_type_and_scalars(struct reader *reader) {
  static const salvo_type types[] = {SALVO_FLOAT, SALVO_DOUBLE, SALVO_COMPLEX_FLOAT,
                                     SALVO_COMPLEX_DOUBLE};
  struct input *input = &reader->input;
  struct perf_case *perf = reader->perf;
  int64_t code = 0;
  STEP(take_integer(input, "the data type", INT64_MIN, INT64_MAX, &code));
  if (code != 1 && code != 3 && code != 5 && code != 7)
    return REFUSE(input, "the data type is %" PRId64 "; expected 1, 3, 5 or 7", code);
  perf->type = types[code / 2];
  STEP(take_real(input, "the real part of alpha", &perf->alpha.re));
  STEP(take_real(input, "the imaginary part of alpha", &perf->alpha.im));
  STEP(take_real(input, "the real part of beta", &perf->beta.re));
  STEP(take_real(input, "the imaginary part of beta", &perf->beta.im));
  if (code < 5) perf->alpha.im = perf->beta.im = 0;
  return SUCCEEDED;
}

static enum outcome read_limits(struct reader *reader) {
  struct input *input = &reader->input;
  for (int d = 0; d < DIMS; d++) {
    struct dimension *dim = &reader->perf->dims[d];
    int64_t first = 0, last = 0;
    STEP(take_integer(input, name(reader, "the lower limit in", dim_letters[d]), 0, dim->elements,
                      &first));
    STEP(take_integer(input, name(reader, "the upper limit in", dim_letters[d]), 0, dim->elements,
                      &last));
    if (first == 0) first = 1;
    if (last == 0) last = dim->elements;
    if (first > last && d != DIM_K)
      return REFUSE(input, "%s is %" PRId64 ", below the lower limit %" PRId64, reader->what, last,
                    first);
    dim->limit = (salvo_range){first - 1, first > last ? first - 1 : last};
  }
  return SUCCEEDED;
}

struct pair {
  int64_t copies, size;
};

/* Repeats the pairs until they cover the dimension. Returns the number of blocks, or one more than
 * the most allowed, and lists their sizes unless `sizes` is NULL. */
static int64_t expand(const struct pair *pairs, int64_t count, int64_t left, int32_t *sizes) {
  int64_t blocks = 0;
  for (int64_t p = 0; left > 0; p = (p + 1) % count) {
    const int64_t size = pairs[p].size, wanted = pairs[p].copies > 1 ? pairs[p].copies : 1;
    const int64_t needed = size > 0 ? (left + size - 1) / size : wanted;
    const int64_t copies = wanted < needed ? wanted : needed;
    if (blocks + copies > MAX_BLOCKS) return MAX_BLOCKS + 1;
    for (int64_t i = 0; sizes && i < copies; i++)
      sizes[blocks + i] = (int32_t)(left - i * size < size ? left - i * size : size);
    blocks += copies;
    left -= copies * size;
  }
  return blocks;
}

/* The list grows as the pairs arrive, so a garbled count costs no memory. The caller frees it. */
static enum outcome read_pairs(struct reader *reader, int d, int64_t count, struct pair **pairs) {
  struct input *input = &reader->input;
  struct dimension *dim = &reader->perf->dims[d];
  bool any_size = false;
  for (int64_t p = 0; p < count; p++) {
    if ((p & (p - 1)) == 0) {
      struct pair *longer = realloc(*pairs, (size_t)(2 * p + 1) * sizeof *longer);
      if (!longer) return COMPLAIN(FAILED, "no memory for the block sizes");
      *pairs = longer;
    }
    struct pair *pair = *pairs + p;
    STEP(take_integer(input, name(reader, "a multiplicity for", dim_letters[d]), INT32_MIN,
                      INT32_MAX, &pair->copies));
    STEP(take_integer(input, name(reader, "a block size for", dim_letters[d]), 0, INT32_MAX,
                      &pair->size));
    any_size |= pair->size > 0;
  }
  if (!any_size) return REFUSE(input, "all block sizes for %c are 0", dim_letters[d]);
  dim->blocks = expand(*pairs, count, dim->elements, NULL);
  if (dim->blocks > MAX_BLOCKS)
    return REFUSE(input, "%c is %" PRId64 ", which makes more than %d blocks", dim_letters[d],
                  dim->elements, MAX_BLOCKS);
  dim->sizes = calloc((size_t)dim->blocks + 1, sizeof *dim->sizes);
  if (!dim->sizes) return COMPLAIN(FAILED, "no memory for %" PRId64 " block sizes", dim->blocks);
  expand(*pairs, count, dim->elements, dim->sizes);
  return SUCCEEDED;
}

static enum outcome read_block_sizes(struct reader *reader) {
  int64_t counts[DIMS];
  for (int d = 0; d < DIMS; d++)
    STEP(take_integer(&reader->input, name(reader, "the number of pairs for", dim_letters[d]), 1,
                      INT32_MAX, &counts[d]));
  for (int d = 0; d < DIMS; d++) {
    struct pair *pairs = NULL;
    const enum outcome outcome = read_pairs(reader, d, counts[d], &pairs);
    free(pairs);
    STEP(outcome);
  }
  return SUCCEEDED;
}

static enum outcome read_check(struct reader *reader) {
  struct input *input = &reader->input;
  struct perf_case *perf = reader->perf;
  STEP(take_logical(input, "the check flag", &perf->check));
  STEP(take_real(input, "the check's threshold", &perf->tolerance));
  if (perf->check && !(perf->tolerance > 0))
    return REFUSE(input, "the check's threshold is %g; it must be above 0", perf->tolerance);
  STEP(take_real(input, "the reference checksum", &perf->checksum));
  return take_real(input, "the reference position checksum", &perf->checksum_pos);
}

/* A symmetry letter on C makes B a copy of A, which only some products allow. */
static enum outcome check_c_symmetry(struct reader *reader) {
  const struct perf_case *perf = reader->perf;
  if (perf->symmetry[MATRIX_C] == 'N') return SUCCEEDED;
  const struct dimension *m = &perf->dims[DIM_M], *n = &perf->dims[DIM_N];
  const bool is_real = perf->type == SALVO_FLOAT || perf->type == SALVO_DOUBLE;
  const bool conjugates = (perf->op[MATRIX_A] | perf->op[MATRIX_B]) & SALVO_OP_CONJUGATE;
  const char *need = NULL;
  if (m->blocks != n->blocks ||
      memcmp(m->sizes, n->sizes, (size_t)m->blocks * sizeof *m->sizes) != 0)
    need = "equal block sizes in M and N";
  if (!perf->op[MATRIX_A] == !perf->op[MATRIX_B] || (conjugates && !is_real))
    need = "the transposes N T or T N";
  if (!limit_is_whole(m) || !limit_is_whole(n)) need = "no limits in M and N";
  if (!need) return SUCCEEDED;
  reader->input.line = reader->c_symmetry_line;
  return REFUSE(&reader->input, "the symmetry of C is %c, which needs %s", perf->symmetry[MATRIX_C],
                need);
}

static enum outcome read_fields(struct reader *reader, const char *path, int ranks) {
  struct input *input = &reader->input;
  if (input_open(input, path, print_error) != SALVO_SUCCESS) return BAD_INPUT;
  STEP(read_head(reader, ranks));
  STEP(read_sparsities(reader));
  STEP(read_letters(reader));
  STEP(read_type_and_scalars(reader));
  STEP(read_limits(reader));
  STEP(take_logical(input, "the retain-sparsity flag", &reader->perf->retain_sparsity));
  STEP(take_integer(input, "the number of repetitions", 0, INT32_MAX, &reader->perf->repeats));
  STEP(read_block_sizes(reader));
  STEP(read_check(reader));
  return check_c_symmetry(reader);
}

/* Copies rank 0's case to the other ranks. */
static enum outcome broadcast_case(struct perf_case *perf) {
  world_broadcast(perf, sizeof *perf);
  bool allocated = true;
  for (struct dimension *dim = perf->dims; dim < perf->dims + DIMS; dim++) {
    if (!world_is_root()) dim->sizes = calloc((size_t)dim->blocks + 1, sizeof *dim->sizes);
    allocated &= dim->sizes != NULL;
  }
  if (!world_all(allocated)) return COMPLAIN(FAILED, "no memory for the block sizes");
  for (const struct dimension *dim = perf->dims; dim < perf->dims + DIMS; dim++)
    world_broadcast(dim->sizes, (size_t)dim->blocks * sizeof *dim->sizes);
  return SUCCEEDED;
}

enum outcome perf_case_read(struct perf_case *perf, const char *path, int ranks) {
  *perf = (struct perf_case){0};
  struct reader reader = {.perf = perf};
  enum outcome outcome = world_is_root() ? read_fields(&reader, path, ranks) : SUCCEEDED;
  input_close(&reader.input);
  world_broadcast(&outcome, sizeof outcome);
  return outcome == SUCCEEDED ? broadcast_case(perf) : outcome;
}

void perf_case_free(struct perf_case *perf) {
  for (int d = 0; d < DIMS; d++) free(perf->dims[d].sizes);
}
