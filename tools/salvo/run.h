/* What the commands have in common: its objects, its timing and its results. */
#ifndef SALVO_COMMAND_RUN_H
#define SALVO_COMMAND_RUN_H

#include "matrices.h"

/* Destroying the context frees the matrices too, so commands leave them to it. */
struct run {
  struct arguments arguments;
  salvo_context *context;
  salvo_matrix *a, *b, *c;
  double seconds; /* the median over repeats, on the slowest rank */
  int64_t flop;   /* of one repeat */
};

enum outcome command_devices(char **words);
enum outcome command_perf(struct run *run);
enum outcome command_multiply(struct run *run);
enum outcome command_density(struct run *run);
enum outcome command_info(struct run *run);
enum outcome command_convert(struct run *run);

struct timed_work {
  enum outcome (*work)(struct run *run, void *state);
  /* Unless NULL, runs before each repeat after the first, outside the timing. */
  enum outcome (*restore)(struct run *run, void *state);
  void *state;
};

/* Sets the run's seconds, and says them. */
enum outcome time_repeats(struct run *run, const struct timed_work *timed, int64_t repeats);

struct product_call {
  salvo_op op_a, op_b;
  salvo_scalar alpha, beta;
  salvo_multiply_options options;
  /* Unless NULL, runs before each repeat after the first, outside the timing. */
  enum outcome (*restore)(struct run *run, const void *state);
  const void *state;
};

/* Times the whole of salvo_multiply(), and says how it went. C ends on the host. */
enum outcome time_product(struct run *run, const struct product_call *call, int64_t repeats);

/* Sums over the stored elements, with r and c counted from 1. */
struct measures {
  double squares;     /* |x|^2 */
  double weighted;    /* Re(x) ln(r c) */
  salvo_scalar trace; /* x with r = c, whatever the block sizes */
};

/* Collective. The matrix is on the host. */
struct measures measure(salvo_matrix *matrix);
double block_norm(const salvo_block *block, salvo_type type);
void say_trace(const salvo_matrix *matrix, salvo_scalar trace);

/* Collective. Rank 0 writes the file, whole or not at all; - is standard output. */
enum outcome save_file(const char *path, const void *data, size_t bytes);

struct result {
  const char *key;
  double value;
};

/* Collective. Writes the file that --json asks for, if any: these results and the run's figures. */
enum outcome write_json(const struct run *run, const struct result *results, int count);

#endif
