/* The writer of each format. Each is collective, and takes a matrix whose values are on the host.
 */
#ifndef SALVO_IO_WRITERS_H
#define SALVO_IO_WRITERS_H

#include "io/ordered_writer.h"
#include "matrix/symmetry.h"

salvo_status market_write(const salvo_matrix *matrix, struct ordered_writer *out);
salvo_status csr_write(const salvo_matrix *matrix, bool is_binary, struct ordered_writer *out);
salvo_status dbcsr_write(const salvo_matrix *matrix, struct ordered_writer *out);

#endif
