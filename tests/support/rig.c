#include "support/rig.h"

#include "support/backend.h"

#include <stdio.h>

static const double rig_eps = 1e-3;

static void keep_warning(const char *text, void *user) {
  struct rig *rig = user;
  rig->warnings++;
  snprintf(rig->warning, sizeof rig->warning, "%s", text);
}

void rig_open(struct rig *rig, salvo_context_options options, salvo_type type, int blocks,
              int edge) {
  *rig = (struct rig){.eps = rig_eps};
  options.on_warning = keep_warning;
  options.user = rig;
  rig->context = new_context(&options);
  seed_random(7);
  const struct blocking m = blocking_random(blocks, edge / 2, edge);
  struct dense **dense[] = {&rig->a, &rig->b, &rig->c};
  for (int i = 0; i < 3; i++) {
    *dense[i] = dense_random(&m, &m, type, 70, 16);
    rig->matrices[i] = dense_to_matrix(*dense[i], rig->context, type, false);
  }
}

void rig_close(struct rig *rig) {
  OK(salvo_context_destroy(rig->context));
  dense_free(rig->a), dense_free(rig->b), dense_free(rig->c);
  backend_reset();
}

salvo_status rig_multiply(struct rig *rig) {
  const salvo_multiply_options options = {.size = sizeof options, .eps = rig->eps};
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), rig->matrices[0],
                        rig->matrices[1], salvo_real(0.5), rig->matrices[2], &options, NULL);
}

bool rig_is_right(struct rig *rig) {
  struct dense *found = dense_from_matrix(rig->matrices[2], rig->context);
  const int64_t n = extent(&found->rows);
  bool is_right = true;
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = 0; i < n; i++) {
      double complex exact = *value_at(rig->c, i, j) / 2;
      for (int64_t k = 0; k < n; k++) exact += *value_at(rig->a, i, k) * *value_at(rig->b, k, j);
      is_right &= cabs(*value_at(found, i, j) - exact) <= 2 * rig_eps;
    }
  dense_free(found);
  return is_right;
}

salvo_memory_stats memory_of(const salvo_context *context, salvo_memory_space space) {
  salvo_memory_stats stats = {.size = sizeof stats};
  OK(salvo_context_get_memory(context, space, &stats));
  return stats;
}

bool report_has(salvo_context *context, const char *words) {
  static char text[16384];
  OK(salvo_context_report(context, scratch_path(0, "report")));
  if (salvo_context_rank(context) != 0) return true;
  FILE *file = fopen(scratch_path(0, "report"), "r");
  CHECK(file);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  return strstr(text, words);
}
