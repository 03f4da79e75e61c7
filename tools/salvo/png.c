/* Deflate's stored blocks need no library: one for each row. */
#include "png.h"

#include <stdlib.h>
#include <string.h>

static uint8_t *put_big_endian(uint8_t *to, uint32_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) *to++ = (uint8_t)(value >> shift);
  return to;
}

/* Completes a chunk whose content lies from 8 bytes after `start` up to `end`. Returns its end. */
static uint8_t *close_chunk(uint8_t *start, const char *type, uint8_t *end) {
  uint32_t crc = UINT32_MAX;
  memcpy(put_big_endian(start, (uint32_t)(end - start - 8)), type, 4);
  for (const uint8_t *byte = start + 4; byte < end; byte++) {
    crc ^= *byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return put_big_endian(end, ~crc);
}

static uint8_t *put_rows(uint8_t *to, const uint8_t *pixels, int width, int height) {
  enum { ADLER_MODULUS = 65521 };
  const unsigned length = (unsigned)width + 1; /* a row starts with its filter, which is none */
  uint32_t sum = 1, sum_of_sums = 0;
  *to++ = 0x78, *to++ = 0x01;
  for (int row = 0; row < height; row++, pixels += width) {
    const uint8_t head[] = {row + 1 == height, (uint8_t)length,         (uint8_t)(length >> 8),
                            (uint8_t)~length,  (uint8_t)(~length >> 8), 0};
    memcpy(to, head, sizeof head);
    memcpy(to + sizeof head, pixels, (size_t)width);
    to += sizeof head - 1;
    for (const uint8_t *end = to + length; to < end; to++) {
      sum = (sum + *to) % ADLER_MODULUS;
      sum_of_sums = (sum_of_sums + sum) % ADLER_MODULUS;
    }
  }
  return put_big_endian(to, sum_of_sums << 16 | sum);
}

uint8_t *png_encode(const uint8_t *pixels, int width, int height, size_t *bytes) {
  static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'},
                       eight_bit_grey[] = {8, 0, 0, 0, 0};
  uint8_t *file = malloc(128 + (size_t)height * ((size_t)width + 6));
  if (!file) return NULL;
  memcpy(file, signature, sizeof signature);
  uint8_t *chunk = file + sizeof signature;
  uint8_t *end = put_big_endian(put_big_endian(chunk + 8, (uint32_t)width), (uint32_t)height);
  memcpy(end, eight_bit_grey, sizeof eight_bit_grey);
  chunk = close_chunk(chunk, "IHDR", end + sizeof eight_bit_grey);
  chunk = close_chunk(chunk, "IDAT", put_rows(chunk + 8, pixels, width, height));
  *bytes = (size_t)(close_chunk(chunk, "IEND", chunk + 8) - file);
  return file;
}
