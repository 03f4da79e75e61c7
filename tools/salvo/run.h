/* What every command that multiplies has in common: its objects, its timing and its results. */
#ifndef SALVO_COMMAND_RUN_H
#define SALVO_COMMAND_RUN_H

#include "arguments.h"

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

/* Collective. Says how large and how full a matrix is. */
void say_matrix(const char *letter, salvo_matrix *matrix);

/* Sums over all elements, with r and c counted from 1. */
struct measures {
  double squares;           /* |x|^2 */
  double frobenius;         /* its root, also where the squares overflow */
  double weighted;          /* Re(x) ln(r c) */
  double trace, trace_imag; /* of x with r = c */
};

/* Collective. */
struct measures measure(salvo_matrix *matrix);

struct result {
  const char *key;
  double value;
};

/* Collective. Writes the file that --json asks for, if any: these results and the run's figures. */
enum outcome write_json(const struct run *run, const struct result *results, int count);

#endif
