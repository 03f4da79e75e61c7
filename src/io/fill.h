#ifndef SALVO_IO_FILL_H
#define SALVO_IO_FILL_H

#include "io/entries.h"

/* Collective. The matrix is empty, and has the file's dimensions. */
salvo_status fill_with_entries(salvo_matrix *matrix, struct entries *entries, const char *path);

#endif
