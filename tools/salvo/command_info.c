#include "image.h"
#include "run.h"
#include "world.h"

#include <inttypes.h>

static void say_sizes(const char *label, const int32_t *sizes, int64_t count) {
  int32_t smallest = count > 0 ? sizes[0] : 0, largest = smallest;
  double total = 0;
  for (int64_t i = 0; i < count; i++) {
    total += sizes[i];
    if (sizes[i] < smallest) smallest = sizes[i];
    if (sizes[i] > largest) largest = sizes[i];
  }
  say("%-13s %d to %d, mean %.3g", label, smallest, largest, count > 0 ? total / (double)count : 0);
}

enum outcome command_info(struct run *run) {
  static const char *const types[] = {"", "float", "double", "complex float", "complex double"};
  STEP(read_one(run->context, &run->arguments, &run->a));
  const struct facts facts = inspect(run->a);
  const salvo_distribution_info *layout = &facts.layout;
  const salvo_scalar trace = measure(run->a).trace;
  double norms[SALVO_NORM_GERSHGORIN + 1], occupancy = 0, blocks = (double)facts.info.local_blocks;
  for (int which = 0; which <= SALVO_NORM_GERSHGORIN; which++)
    CALL(salvo_matrix_norm(run->a, (salvo_norm)which, &norms[which]));
  CALL(salvo_matrix_occupancy(run->a, &occupancy));
  world_sum(&blocks, 1);

  say_matrix("matrix", run->a);
  say("type          %s", types[facts.info.type]);
  say_sizes("block heights", layout->row_sizes, layout->block_rows);
  say_sizes("block widths", layout->col_sizes, layout->block_cols);
  say("frobenius     %.15g", norms[SALVO_NORM_FROBENIUS]);
  say("max           %.15g", norms[SALVO_NORM_MAX]);
  say("gershgorin    %.15g", norms[SALVO_NORM_GERSHGORIN]);
  say_trace(run->a, trace);
  if (run->arguments.image) STEP(draw_pattern(run->a, run->arguments.image));
  const struct result results[] = {{"rows", (double)layout->rows},
                                   {"cols", (double)layout->cols},
                                   {"block_rows", (double)layout->block_rows},
                                   {"block_cols", (double)layout->block_cols},
                                   {"stored_blocks", blocks},
                                   {"occupancy", occupancy},
                                   {"frobenius", norms[SALVO_NORM_FROBENIUS]},
                                   {"max", norms[SALVO_NORM_MAX]},
                                   {"gershgorin", norms[SALVO_NORM_GERSHGORIN]},
                                   {"trace", trace.re},
                                   {"trace_imag", trace.im}};
  return write_json(run, results, sizeof results / sizeof *results);
}
