#include "cpu/packed.h"
#include "cpu/tile.h"

typedef double two_doubles __attribute__((vector_size(16), aligned(8), may_alias));
typedef float two_floats __attribute__((vector_size(8), may_alias));

static ALWAYS_INLINE two_floats rounded(two_doubles scaled, double quantizer) {
  return __builtin_convertvector((scaled + quantizer) - quantizer, two_floats);
}

/* The lines from `first` on, which fill `lanes` lanes of each step. Lanes past the block's edge
 * repeat its last line: zeros would raise an exception beside an infinity. */
struct band {
  int64_t first, lanes;
};

static ALWAYS_INLINE void pack_real(const struct unpacked_block *block, struct band band,
                                    int precision, void *to, const int64_t edge_step) {
  const int64_t lines = min64(band.lanes, block->edge - band.first);
  const int64_t depth = block->depth, step = block->depth_step;
  const double *from = block->values + band.first * edge_step;
  const double scale = block->scale.re, quantizer = block->quantizer;
  if (precision == IN_DOUBLE) {
    double *lane = to;
    for (int64_t k = 0; k < depth; k++, lane += band.lanes, from += step) {
      int64_t i = 0;
      for (; i + 1 < lines; i += 2)
        *(two_doubles *)(lane + i) =
            scale * (two_doubles){from[i * edge_step], from[(i + 1) * edge_step]};
      for (; i < band.lanes; i++) lane[i] = scale * from[(lines - 1) * edge_step];
    }
    return;
  }
  two_floats *lane = to;
  for (int64_t k = 0; k < depth; k += 2, lane += band.lanes, from += 2 * step) {
    /* An odd depth ends in a zero. */
    const double *second = k + 1 < depth ? from + step : from;
    const two_doubles scales = {scale, k + 1 < depth ? scale : 0};
    two_floats pair = {0, 0};
    int64_t i = 0;
    for (; i < lines; i++)
      lane[i] = pair =
          rounded(scales * (two_doubles){from[i * edge_step], second[i * edge_step]}, quantizer);
    for (; i < band.lanes; i++) lane[i] = pair;
  }
}

static two_doubles complex_element(const struct unpacked_block *block, int64_t line, int64_t k) {
  const double *from = block->values + line * block->edge_step + k * block->depth_step;
  const two_doubles x = {from[0], block->conjugates ? -from[1] : from[1]};
  /* A real scale must not turn an infinite part into a NaN in the other. */
  if (block->scale.im == 0) return block->scale.re * x;
  return block->scale.re * x + block->scale.im * (two_doubles){-x[1], x[0]};
}

static void pack_complex(const struct unpacked_block *block, struct band band, int side,
                         int precision, void *to) {
  for (int64_t k = 0; k < block->depth; k++)
    for (int64_t i = 0; i < band.lanes; i++) {
      const int64_t real = band.first + i, line = side == SIDE_A ? real / 2 : real;
      const two_doubles x = complex_element(block, min64(line, block->edge - 1), k);
      const two_doubles both = side == SIDE_B ? x
                               : real % 2     ? (two_doubles){x[1], x[0]}
                                              : (two_doubles){x[0], -x[1]};
      if (precision == IN_SINGLE)
        ((two_floats *)to)[k * band.lanes + i] = rounded(both, block->quantizer);
      else
        for (int part = 0; part < 2; part++)
          ((double *)to)[(2 * k + part) * band.lanes + i] = both[part];
    }
}

static ALWAYS_INLINE void pack_band(const struct unpacked_block *block, struct band band, int side,
                                    int precision, void *to) {
  if (block->is_complex)
    pack_complex(block, band, side, precision, to);
  else if (block->edge_step == 1)
    pack_real(block, band, precision, to, 1);
  else
    pack_real(block, band, precision, to, block->edge_step);
}

void pack_block(const struct tile_set *tiles, int side, int precision,
                const struct unpacked_block *block, void *to) {
  if (block->edge == 0) return;
  const int parts = block->is_complex ? 2 : 1;
  const int64_t steps = packed_steps(precision, parts * block->depth);
  const struct split bands = side == SIDE_A ? packed_bands(tiles, parts * block->edge)
                                            : (struct split){1, (int)block->edge, 0};
  struct band band = {0, 0};
  for (int i = 0; i < bands.parts; i++, band.first += band.lanes) {
    band.lanes = (int64_t)part_size(bands, i) << (side == SIDE_A ? tiles->lane_shift : 0);
    pack_band(block, band, side, precision, (char *)to + band.first * steps * LANE_BYTES);
  }
}
