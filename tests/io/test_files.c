/* Reading and writing matrix files. */
#include "support/dense.h"

#include <stdio.h>
#include <unistd.h>

#define MARKET "%%MatrixMarket matrix "

static salvo_context *context;
static salvo_grid *grid;

static int set_up(void **state) {
  (void)state;
  context = new_context(NULL);
  return (int)salvo_grid_create(context, 0, 0, NULL, &grid);
}

static int tear_down(void **state) {
  (void)state;
  salvo_grid_destroy(grid);
  assert_int_equal(host_memory(context).used, 0);
  return (int)salvo_context_destroy(context);
}

static salvo_status read_bytes(const void *content, size_t bytes, const char *sizes,
                               salvo_matrix **matrix) {
  const salvo_read_options options = {
      .block_sizes_path = sizes ? scratch_file(1, "sizes", sizes, strlen(sizes)) : NULL};
  return salvo_matrix_read(grid, scratch_file(0, "m", content, bytes), &options, matrix);
}

/* `expected` is 2 x 2, row by row. */
static void check_bytes(const char *content, size_t bytes, const char *sizes,
                        const double complex *expected) {
  salvo_matrix *matrix = NULL;
  OK(read_bytes(content, bytes, sizes, &matrix));
  struct dense *found = dense_from_matrix(matrix, context);
  CHECK(extent(&found->rows) == 2 && extent(&found->cols) == 2);
  for (int i = 0; i < 4; i++)
    if (*value_at(found, i / 2, i % 2) != expected[i])
      FAIL_TEST("element %d is wrong for:\n%s", i, content);
  dense_free(found);
  salvo_matrix_destroy(matrix);
}

static void every_variety_gives_its_values(void **state) {
  (void)state;
  static const struct {
    const char *text;
    double complex values[4];
  } cases[] = {
      {MARKET "coordinate real general\n% note\n2 2 3\n2 1 3\n1 2 2\n2 1 0.5\n", {0, 2, 3.5, 0}},
      {MARKET "coordinate integer symmetric\n2 2 2\n1 1 1\n2 1 3\n", {1, 3, 3, 0}},
      {MARKET "coordinate real skew-symmetric\n2 2 1\n2 1 3\n", {0, -3, 3, 0}},
      {MARKET "coordinate complex hermitian\n2 2 1\n2 1 3 4\n", {0, 3 - 4 * I, 3 + 4 * I, 0}},
      {MARKET "coordinate complex symmetric\n2 2 1\n1 2 3 4\n", {0, 3 + 4 * I, 3 + 4 * I, 0}},
      {MARKET "coordinate pattern general\n2 2 1\n1 2\n", {0, 1, 0, 0}},
      {MARKET "coordinate real general\n2 2 0\n", {0, 0, 0, 0}},
      {MARKET "array real general\n2 2\n1\n2\n3\n4\n", {1, 3, 2, 4}},
      {MARKET "array real symmetric\n2 2\n1\n2\n3\n", {1, 2, 2, 3}},
      {MARKET "array complex skew-symmetric\n2 2\n1 2\n", {0, -1 - 2 * I, 1 + 2 * I, 0}},
      {"\xef\xbb\xbf\r\n%%matrixmarket MATRIX Array Real General\r\n\r\n2\t2 \r\n1D0\r\n.2+1 % "
       "x\r\n+3.\r\n40e-1",
       {1, 3, 2, 4}},
      {"1 1 0.1E+001\n1 2 0.2E+001\n2 2 0.3E+001\n", {1, 2, 2, 3}},
      {"# full\r2 1 4.0\r1 1 1\r1 2 2\r2 2 3", {1, 2, 4, 3}},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    check_bytes(cases[i].text, strlen(cases[i].text), NULL, cases[i].values);
    check_bytes(cases[i].text, strlen(cases[i].text), "# sizes\r\n1 0\n\n1", cases[i].values);
  }
}

static void binary_records_are_read_and_checked(void **state) {
  (void)state;
  char records[] = "\x10\0\0\0\1\0\0\0\2\0\0\0\0\0\0\0\0\0\xf8\x3f\x10\0\0\0"
                   "\x10\0\0\0\2\0\0\0\2\0\0\0\0\0\0\0\0\0\0\xc0\x10\0\0\0";
  check_bytes(records, 48, NULL, (double complex[]){0, 1.5, 1.5, -2});
  salvo_matrix *matrix = NULL;
  FAILS(read_bytes(records, 40, NULL, &matrix), SALVO_ERROR_FILE,
        "record 2: the file ends after 16");
  FAILS(read_bytes(records, 24, NULL, &matrix), SALVO_ERROR_FILE, "cut short");
  records[28] = 0;
  FAILS(read_bytes(records, 48, NULL, &matrix), SALVO_ERROR_FILE, "record 2: (0, 2)");
  records[20] = 0;
  FAILS(read_bytes(records, 48, NULL, &matrix), SALVO_ERROR_FILE, "record 1: its length");
}

static void wrong_files_get_their_line_and_cause(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"", NULL, "m: the file has no entries"},
      {"\xfd"
       "7zXZ",
       NULL, "compressed with xz"},
      {"1 1 1.0\n1 2 0,5\n", NULL, "m:2: the value is \"0,5\""},
      {"1 1 1e999\n", NULL, "m:1: the value is \"1e999\""},
      {"1 1 1.0\n\n0 1 1.0\n", NULL, "m:3: the row is 0"},
      {"1 1\n", NULL, "m:1: the line ends before the value"},
      {"1 1 1.0 2.0\n", NULL, "m:1: unexpected \"2.0\""},
      {"1 1 1.0\n1 1 1.0\n", NULL, "m:2: entry (1, 1) is given twice"},
      {"1 1 1.0\n1 2 2.0\n2 1 2.0\n", NULL, "m:3: the last row alone lacks its diagonal entry"},
      {"2 2 1\n1 1 1.0\n", NULL, "m:1: this looks like the sizes of a Matrix Market file"},
      {"1 1 1.0\n2 2 1.0\n", "1 2", "sizes: the block sizes sum to 3, but the matrix in"},
      {"1 1 1.0\n", "1\n1.5\n", "sizes:2: \"1.5\" is not a block size"},
      {MARKET "coordinate real\n", NULL, "m:1: the header ends before its symmetry"},
      {MARKET "coordinate real general\n2 2 2\n1 1 1\n", NULL, "ends after 1 of its 2 entries"},
      {MARKET "coordinate real general\n2 2 0\n1 1 1\n", NULL, "m:3: more entries than the 0"},
      {MARKET "coordinate real general\n2 2 1\n1 3 1\n", NULL,
       "m:3: the column is 3, outside 1 to 2"},
      {MARKET "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", NULL,
       "m:4: the header gives a symmetry"},
      {MARKET "array real general\n99999999999 2\n", NULL,
       "m:2: the number of rows is 99999999999"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    salvo_matrix *matrix = NULL;
    FAILS(read_bytes(cases[i][0], strlen(cases[i][0]), cases[i][1], &matrix), SALVO_ERROR_FILE,
          cases[i][2]);
    CHECK(!matrix);
  }
}

static void single_precision_holds_up_to_its_largest_value(void **state) {
  (void)state;
  const salvo_read_options options = {.type = SALVO_FLOAT};
  salvo_matrix *matrix = NULL;
  FAILS(salvo_matrix_read(grid, scratch_file(0, "m", "1 1 3.4028236e38", 16), &options, &matrix),
        SALVO_ERROR_FILE, "m:1: entry (1, 1) is too large");
  OK(salvo_matrix_read(grid, scratch_file(0, "m", "1 1 3.4028235e38", 16), &options, &matrix));
  salvo_matrix_destroy(matrix);
}

/* Large enough for several batches of entries, and several messages of text. */
static void what_is_written_reads_back_exactly(void **state) {
  (void)state;
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type++) {
    const struct blocking rows = blocking_random(50, 1, 9), cols = blocking_random(60, 1, 9);
    struct dense *model = dense_random(&rows, &cols, type, 70, 90);
    salvo_matrix *matrix = dense_to_matrix(model, context, type, true), *copy = NULL;
    salvo_read_options options = {.type = type};
    OK(salvo_distribution_create(grid, 50, 60, rows.size, cols.size, NULL, NULL,
                                 &options.distribution));
    OK(salvo_matrix_write(matrix, scratch_path(0, "out.mtx"), NULL));
    OK(salvo_matrix_read(grid, scratch_path(0, "out.mtx"), &options, &copy));
    CHECK(matrix_equals(copy, context, model));

    FAILS(salvo_matrix_write(matrix, scratch_path(0, "no/such"), NULL), SALVO_ERROR_FILE,
          "no/such: cannot create");
    if (access("/dev/full", W_OK) == 0)
      FAILS(salvo_matrix_write(matrix, "/dev/full", NULL), SALVO_ERROR_IO, "No space left");
    salvo_distribution_destroy(options.distribution);
    salvo_matrix_destroy(matrix);
    salvo_matrix_destroy(copy);
    dense_free(model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(every_variety_gives_its_values, set_up, tear_down),
      cmocka_unit_test_setup_teardown(binary_records_are_read_and_checked, set_up, tear_down),
      cmocka_unit_test_setup_teardown(wrong_files_get_their_line_and_cause, set_up, tear_down),
      cmocka_unit_test_setup_teardown(single_precision_holds_up_to_its_largest_value, set_up,
                                      tear_down),
      cmocka_unit_test_setup_teardown(what_is_written_reads_back_exactly, set_up, tear_down),
  };
  return RUN_TESTS(tests);
}
