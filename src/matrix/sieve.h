/* Drops a storage's small blocks, in place. */
#ifndef SALVO_MATRIX_SIEVE_H
#define SALVO_MATRIX_SIEVE_H

#include "matrix/storage.h"

struct sieve {
  struct device *device; /* where the values are; NULL for the host */
  bool *keep;
  int64_t *row_offsets;
  struct reduction_result *norms;
};

/* Takes all the memory that sieving this storage needs. */
salvo_status sieve_init(struct sieve *sieve, const struct storage *storage,
                        const salvo_distribution *distribution, salvo_type type,
                        struct device *device, struct scope *scope);

/* Keeps the blocks whose norm is at least `eps`, or not a number. */
void sieve_run(const struct sieve *sieve, struct storage *storage,
               const salvo_distribution *distribution, salvo_type type, double eps);

#endif
