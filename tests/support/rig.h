/* What the tests of devices share: a context whose warnings are kept, and a
 * product. */
#ifndef SALVO_TESTS_RIG_H
#define SALVO_TESTS_RIG_H

#include "support/dense.h"

struct rig {
  salvo_context *context;
  double eps; /* may be lowered */
  int warnings;
  char warning[MESSAGE_BYTES]; /* the latest */
  struct dense *a, *b, *c;
  salvo_matrix *matrices[3];
};

/* Set the machine's quirks first. The matrices have `blocks` block rows of up to `edge`. */
void rig_open(struct rig *rig, salvo_context_options options, salvo_type type, int blocks,
              int edge);

/* Also calls backend_reset(). */
void rig_close(struct rig *rig);

/* C = A B + C / 2, filtered. */
salvo_status rig_multiply(struct rig *rig);

/* Whether C is that product, of the matrices as they were opened, to within rounding. */
bool rig_is_right(struct rig *rig);

salvo_memory_stats memory_of(const salvo_context *context, salvo_memory_space space);

/* Collective. Whether rank 0's report has these words; true on the other ranks. */
bool report_has(salvo_context *context, const char *words);

#endif
