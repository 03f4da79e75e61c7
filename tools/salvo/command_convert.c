#include "run.h"

enum outcome command_convert(struct run *run) {
  const struct arguments *arguments = &run->arguments;
  STEP(read_one(run->context, arguments, &run->a));
  return write_matrix(run->a, arguments->output, arguments);
}
