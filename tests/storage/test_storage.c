/* A storage by itself, without a matrix around it. Patterns are sets of bits, row by row. */
#include "support/harness.h"

#include "storage/blockwise.h"

enum { EDGE = 4, POSITIONS = EDGE * EDGE };
static const int32_t sizes[EDGE] = {2, 0, 3, 1};

static bool has(int64_t pattern, int64_t row, int64_t col) {
  return pattern >> (row * EDGE + col) & 1;
}

/* Each element of a block is `base` plus the block's position. */
static struct storage make_storage(salvo_context *context, int64_t pattern, double base) {
  struct storage storage;
  OK(storage_begin(&storage, &context->host, EDGE));
  for (int row = 0; row < EDGE; row++)
    storage.row_start[row] =
        __builtin_popcountll((uint64_t)pattern >> row * EDGE & ((1 << EDGE) - 1));
  OK(storage_allocate_index(&storage));
  for (int position = 0, block = 0; position < POSITIONS; position++)
    if (pattern >> position & 1) storage.col[block++] = position % EDGE;
  storage_set_offsets(&storage, sizes, sizes);
  OK(storage_allocate_values(&storage, SALVO_DOUBLE, NULL));
  for (int position = 0, block = 0; position < POSITIONS; block += (int)(pattern >> position++ & 1))
    for (int64_t i = 0; pattern >> position & 1 && i < storage_block_elements(&storage, block); i++)
      ((double *)storage.values.host)[storage.offset[block] + i] = base + position;
  return storage;
}

static void check_block(const struct storage *storage, int64_t row, int64_t col, double value) {
  const int64_t block = storage_find(storage, row, col);
  CHECK(block >= 0);
  assert_int_equal(storage_block_elements(storage, block), sizes[row] * sizes[col]);
  const double *values = storage_values(storage, block, sizeof(double));
  for (int i = 0; i < sizes[row] * sizes[col]; i++) CHECK(values[i] == value);
}

static bool is_in_pattern(const void *pattern, int64_t row, int32_t col) {
  return has(*(const int64_t *)pattern, row, col);
}

static void beta_c_reaches_the_chosen_blocks_that_both_have(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  for (int sample = 0; sample < 200; sample++) {
    const bool is_in_place = one_in(3), takes_all = one_in(2);
    const int64_t old = random_below(1 << POSITIONS), chosen = random_below(1 << POSITIONS);
    const int64_t pattern = is_in_place ? old : random_below(1 << POSITIONS);
    struct storage to = make_storage(context, pattern, 100), from = make_storage(context, old, 200);
    bool has_value[POSITIONS] = {false};
    const double beta = 1 + (double)random_below(2);
    storage_copy_scaled(&to, has_value, salvo_real(beta), is_in_place ? &to : &from,
                        (struct block_choice){takes_all ? NULL : is_in_pattern, &chosen},
                        SALVO_DOUBLE, NULL);
    for (int position = 0, block = 0; position < POSITIONS; position++) {
      const int row = position / EDGE, col = position % EDGE;
      if (!has(pattern, row, col)) continue;
      const bool is_copied = has(old, row, col) && (takes_all || has(chosen, row, col));
      CHECK(has_value[block++] == is_copied);
      check_block(&to, row, col,
                  is_copied ? beta * ((is_in_place ? 100 : 200) + position) : 100 + position);
    }
    storage_release(&to);
    storage_release(&from);
  }
  close_clean(context);
}

static void keeping_blocks_gives_the_index_of_their_pattern(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  for (int sample = 0; sample < 200; sample++) {
    const int64_t pattern = random_below(1 << POSITIONS),
                  kept = pattern & random_below(1 << POSITIONS);
    struct storage storage = make_storage(context, pattern, 0),
                   expected = make_storage(context, kept, 0);
    bool keep[POSITIONS] = {false};
    for (int position = 0, block = 0; position < POSITIONS; position++)
      if (pattern >> position & 1) keep[block++] = kept >> position & 1;
    storage_keep(&storage, SALVO_DOUBLE, keep);
    CHECK(storage.blocks == expected.blocks && storage.values.bytes == expected.values.bytes);
    assert_memory_equal(storage.row_start, expected.row_start, (EDGE + 1) * sizeof(int64_t));
    assert_memory_equal(storage.col, expected.col, (size_t)storage.blocks * sizeof(int32_t));
    assert_memory_equal(storage.offset, expected.offset,
                        (size_t)(storage.blocks + 1) * sizeof(int64_t));
    storage_release(&storage);
    storage_release(&expected);
  }
  close_clean(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(beta_c_reaches_the_chosen_blocks_that_both_have),
      cmocka_unit_test(keeping_blocks_gives_the_index_of_their_pattern),
  };
  return RUN_TESTS(tests);
}
