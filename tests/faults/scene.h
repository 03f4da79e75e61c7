/* Small matrices and files for any public call to work on, and what it leaves behind. */
#ifndef SALVO_TESTS_FAULTS_SCENE_H
#define SALVO_TESTS_FAULTS_SCENE_H

#include "matrix/matrix.h"
#include "support/dense.h"

enum role {
  A, /* these five have blocks that go to stacks, and random distributions */
  B,
  C,
  SYMMETRIC,
  SYMMETRIC_RESULT,
  REBLOCKED,
  TINY, /* blocks that the CPU coarsens */
  TINY_RESULT,
  S, /* from here on for the solvers, which finish them in a few steps */
  S_INVERSE_ROOT,
  H,
  SOLUTION,
  INVERSE_FACTOR,
  ROLES
};

enum { EDGE = 38, MOST_NAMES = 20 };

struct scene {
  salvo_context_options options;
  salvo_context *context;
  salvo_grid *grids[2];
  salvo_distribution *distributions[2]; /* on the first grid, with A's block sizes */
  salvo_matrix *matrices[ROLES];
  salvo_matrix *twins[ROLES]; /* keep the first content */

  /* What the calls since scene_forget_uses() have asked for. */
  bool uses[ROLES], uses_matrices, uses_files, uses_output;
  const char *names[MOST_NAMES];
  int name_count;

  const char *twist; /* the argument in which this rank differs from the others, or NULL */

  /* A call's other results. */
  double numbers[EDGE * EDGE];
  int64_t indices[EDGE * EDGE + EDGE + 1];
  salvo_grid *new_grid;
  salvo_distribution *new_distribution;
  salvo_matrix *new_matrix;
};

/* Both are collective. */
struct scene *scene_open(salvo_context_options options);
void scene_close(struct scene *scene);

void scene_forget_uses(struct scene *scene);

/* Undoes what a call did. The matrices that it uses end up on the host, or on the device alone. The
 * work buffers go, so that the next call takes them again. */
void scene_reset(struct scene *scene, salvo_memory_space space);

/* Fingerprints of this rank's share. */
struct snapshot {
  uint64_t matrices[ROLES], file, results;
};

struct snapshot scene_snapshot(struct scene *scene);

/* A call gets its arguments through these, under the names that messages have for them. */
bool is_twisted(struct scene *scene, const char *name);
salvo_matrix *use_matrix(struct scene *scene, const char *name, enum role role);
const char *use_input(struct scene *scene, salvo_format format);
const char *use_block_sizes(struct scene *scene);
const char *use_output(struct scene *scene);

#endif
