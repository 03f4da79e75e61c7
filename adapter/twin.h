/* Copies matrices from DBCSR to salvo, and back. A function with an outcome is collective, and
 * has the same one on every rank. */
#ifndef SALVO_ADAPTER_TWIN_H
#define SALVO_ADAPTER_TWIN_H

#include "foreign.h"
#include "groups.h"

/* Fewer blocks are copied by one thread. */
enum { THREADED_BLOCKS = 1024 };

/* A DBCSR matrix, and salvo's matrix with the same distribution. */
struct twin {
  struct dbcsr *theirs;
  struct layout layout;
  salvo_matrix *ours;
  /* `theirs` has a symmetry, but `ours` is general, with the block of each pair that DBCSR would
   * compute: (i, j) above the diagonal if i + j is even, and otherwise (j, i). */
  bool is_checkered;
};

static inline salvo_symmetry twin_symmetry(const struct twin *twin) {
  return twin->is_checkered ? SALVO_GENERAL : twin->layout.symmetry;
}

/* Creates `ours`, empty. */
enum outcome twin_create(struct twin *twin, struct group *group);

/* Replaces the content of `ours`, at the least cost if it has the right blocks already. */
enum outcome twin_import(const struct twin *twin, struct group *group);

/* Gives `ours` a block of zeros wherever only `theirs` has one. */
enum outcome twin_import_pattern(const struct twin *twin, struct group *group);

/* Replaces the content of `theirs`, which a failure leaves as it was. */
enum outcome twin_export(const struct twin *twin, struct group *group);

/* A block of `ours` that is stored as it is named, and whose `values` is NULL otherwise. */
salvo_block twin_block(const struct twin *twin, int32_t row, int32_t col, salvo_access access);

void *twin_their_values(const struct twin *twin, const struct foreign_list *list, int i);

#endif
