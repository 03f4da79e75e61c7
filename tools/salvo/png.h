#ifndef SALVO_COMMAND_PNG_H
#define SALVO_COMMAND_PNG_H

#include <stddef.h>
#include <stdint.h>

/* Encodes rows of grey pixels, up to 65534 wide, as an uncompressed PNG file. Returns NULL when out
 * of memory; the caller frees the rest. */
uint8_t *png_encode(const uint8_t *pixels, int width, int height, size_t *bytes);

#endif
