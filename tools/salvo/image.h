#ifndef SALVO_COMMAND_IMAGE_H
#define SALVO_COMMAND_IMAGE_H

#include "outcome.h"

/* Collective. Writes a PNG file of the blocks, each to scale, and the darker the larger its
 * norm. */
enum outcome draw_pattern(salvo_matrix *matrix, const char *path);

#endif
