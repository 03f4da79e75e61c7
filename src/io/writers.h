/* One for each format. All are collective, and take a matrix whose values are on the host. */
#ifndef SALVO_IO_WRITERS_H
#define SALVO_IO_WRITERS_H

#include "io/funnel.h"
#include "matrix/symmetry.h"

salvo_status market_write(const salvo_matrix *matrix, struct funnel *funnel);
salvo_status csr_write(const salvo_matrix *matrix, bool is_binary, struct funnel *funnel);
salvo_status dbcsr_write(const salvo_matrix *matrix, struct funnel *funnel);

#endif
