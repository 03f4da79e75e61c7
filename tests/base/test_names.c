/* What users name or misspell comes back as valid text, in messages, warnings and the report. */
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

static char warning[MESSAGE_BYTES];

static void keep_warning(const char *text, void *user) {
  (void)user;
  snprintf(warning, sizeof warning, "%s", text);
}

static salvo_status open_context(salvo_context **context) {
  *warning = '\0';
  return salvo_context_create(&(salvo_context_options){.on_warning = keep_warning}, context);
}

static salvo_matrix *new_matrix(salvo_context *context, const char *name) {
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  const int32_t size = 1;
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  OK(salvo_distribution_create(grid, 1, 1, &size, &size, NULL, NULL, &distribution));
  OK(salvo_matrix_create(distribution, name, SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  return matrix;
}

static const char *contents(const char *path) {
  static char text[1 << 14];
  FILE *file = fopen(path, "rb");
  CHECK(file);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  CHECK(fclose(file) == 0);
  return text;
}

/* `pad` letters, and then as many euro signs, of three bytes, as fit. */
static const char *euros(char *text, size_t capacity, size_t pad) {
  memset(text, 'x', pad);
  for (char *end = text + pad; end + 3 < text + capacity;) end = stpcpy(end, "€");
  return text;
}

static void expect_whole_euros(const char *text) {
  for (; *text; text += *text & 0x80 ? 3 : 1) CHECK(!(*text & 0x80) || strncmp(text, "€", 3) == 0);
}

static void any_bytes_in_a_name_are_printable(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"\"S\\\" 100%s ρ 密度 🜁", "\"S\\\" 100%s ρ 密度 🜁"},
      {"a\nb\r\t\x1b[2J\x7f\xc2\x9b", "a?b???[2J???"},
      {"M\xfcller \xe9t\xe9", "M?ller ?t?"},                     /* Latin-1 */
      {"\xe2\x82 \xf0\x9f\x9c \x80", "?? ??? ?"},                /* cut */
      {"\xc0\xaf \xe0\x80\xaf \xf0\x80\x80\xaf", "?? ??? ????"}, /* overlong */
      {"\xed\xa0\x80 \xf4\x90\x80\x80", "??? ????"}};            /* no characters */
  salvo_context *context = NULL;
  OK(open_context(&context));
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *name = cases[i][0], *shown = cases[i][1];
    salvo_matrix *matrix = new_matrix(context, name);
    FAILS(salvo_matrix_reserve_block(matrix, 1, 1), SALVO_ERROR_ARGUMENT, shown);
    settings_warn(&context->settings, "%s", name);
    assert_string_equal(warning, shown);
    /* The reason quotes what drivers and settings say. */
    snprintf(context->device.why_cpu, sizeof context->device.why_cpu, "%s", name);
    OK(salvo_context_report(context, scratch_path(0, "report")));
    CHECK(strstr(contents(scratch_path(0, "report")), shown));
  }
  OK(salvo_context_destroy(context));
}

static void long_names_lose_neither_the_cause_nor_half_a_character(void **state) {
  (void)state;
  salvo_context *context = NULL;
  OK(open_context(&context));
  for (size_t pad = 0; pad < 3; pad++) {
    char name[3000];
    salvo_matrix *matrix = new_matrix(context, euros(name, sizeof name, pad));
    FAILS(salvo_matrix_reserve_block(matrix, 1, 1), SALVO_ERROR_ARGUMENT, "of 1 x 1 blocks");
    expect_whole_euros(salvo_error_message());
    FAILS(salvo_matrix_write(matrix, name, NULL), SALVO_ERROR_FILE, "cannot create");
    expect_whole_euros(salvo_error_message());
    OK(salvo_matrix_write(matrix, scratch_path(0, "m"),
                          &(salvo_write_options){.format = SALVO_FORMAT_DBCSR}));
    expect_whole_euros(contents(scratch_path(0, "m")));
  }
  OK(salvo_context_destroy(context));
}

static void misspelt_values_are_refused(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"SALVO_REPORT", "stdot", "SALVO_REPORT is \"stdot\"; expected off, stdout"},
      {"SALVO_REPORT", "1", "as in ./report"},
      {"SALVO_REPORT", "report.txt\r", "Windows line ends"},
      {"SALVO_KERNEL_CACHE", "no", "SALVO_KERNEL_CACHE is \"no\""},
      {"SALVO_BACKEND", "cpu\r", "Windows line ends"},
      {"SALVO_BACKEND", "\xe7pu", "SALVO_BACKEND is \"?pu\""},
      {"SALVO_DEVICE", "0,1", "a device's number"},
      {"SALVO_DEVICE_ALLOCATOR", "pools", "pool, async or direct"},
      {"SALVO_MIXED_PRECISION", "on", "auto or off"},
      {"SALVO_GPU_AWARE_MPI", "1", "auto, on or off"},
      {"SALVO_PINNED_LIMIT", "1,5G", "as in 512M"},
      {"SALVO_DEVICE_LIMIT", "99999999T", "as in 512M"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    salvo_context *context = NULL;
    setenv(cases[i][0], cases[i][1], 1);
    const salvo_status status = open_context(&context);
    unsetenv(cases[i][0]);
    FAILS(status, SALVO_ERROR_ARGUMENT, cases[i][2]);
  }
}

static void misspelt_variables_get_a_warning(void **state) {
  (void)state;
  static const char *const misspelt[] = {"SALVO_BACKENDS", "salvo_backend", "SALVO_Backend"};
  for (int i = 0; i <= COUNT_OF(misspelt); i++) {
    const char *name = i < COUNT_OF(misspelt) ? misspelt[i] : "salvo_DIR";
    salvo_context *context = NULL;
    setenv(name, "cpu", 1);
    OK(open_context(&context));
    unsetenv(name);
    CHECK((strstr(warning, name) != NULL) == (i < COUNT_OF(misspelt)));
    OK(salvo_context_destroy(context));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_bytes_in_a_name_are_printable),
      cmocka_unit_test(long_names_lose_neither_the_cause_nor_half_a_character),
      cmocka_unit_test(misspelt_values_are_refused),
      cmocka_unit_test(misspelt_variables_get_a_warning)};
  return RUN_TESTS(tests);
}
