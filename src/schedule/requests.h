/* Block requests: a holder learns which ranks of its ring need its blocks, without any rank
 * gathering an index. */
#ifndef SALVO_SCHEDULE_REQUESTS_H
#define SALVO_SCHEDULE_REQUESTS_H

#include "matrix/numbering.h"
#include "schedule/planning.h"

/* Of the blocks at k that some rank multiplies, those of one side have at most this weight. */
struct heaviest {
  int32_t k, weight;
};

/* What one side's held blocks will meet. */
struct requests {
  struct numbering held; /* their k */
  int64_t *first;        /* by seat in the ring, and then the end */
  struct heaviest *met;  /* of the other side, by the numbers of those k */
};

/* Sets the requests for each side that travels. Their memory is the scope's. */
void requests_find(struct planning *planning, struct requests requests[SIDES], struct scope *scope);

#endif
