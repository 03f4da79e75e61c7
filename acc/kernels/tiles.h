/* Packing tiles, and multiplying them with plain multiply-adds.
 *
 * Where a tile has no block it holds -0, and a block's own zeros are packed as +0. That matters
 * only beside a NaN or an infinity, which must not spread through a block that does not exist.
 *
 * With mixed precision, tiles of doubles are also packed as floats; see base/precision.h. */

enum { MAY_MIX = sizeof(Real) > sizeof(float) };

DEVICE bool is_padding(Real x) {
  return x == 0 && signbit(x);
}

/* An item is one outer position in one layer of a tile. */
DEVICE void pack(const struct pack_arguments *a, int64_t item) {
  const int edge = (int)a->shape.edge, items = edge * edge / FRAGMENT;
  const int64_t number = item / items, tile = a->first + number;
  const int outer = (int)(item - number * items) % edge;
  const int first_k = (int)(item - number * items) / edge * FRAGMENT;
  const int32_t tile_row = a->tiles.list.row[tile], tile_col = a->tiles.list.col[tile];
  const int64_t span = a->side == SIDE_A
                           ? (tile_row % (int32_t)a->shape.group_rows << a->shape.group_shift) +
                                 in_group(a->shape, tile_col)
                           : tile_col;
  const int64_t k_span = a->side == SIDE_A ? tile_col >> a->shape.group_shift : tile_row;
  const int depth = span_length(&a->inner, k_span);
  if (first_k >= depth) return;
  const struct spot row = spot_at(&a->outer, span, 0, outer);
  const int32_t log_norm = a->tiles.log_norm[tile];
  const bool has_singles = MAY_MIX && a->singles && tile_has_scale(a->mixing, a->side, log_norm);
  const double scale = two_to_the(has_singles ? -tile_octaves(a->mixing, a->side, log_norm) : 0);
  GLOBAL Real *to = (GLOBAL Real *)a->to;
  for (int k = first_k; k < first_k + FRAGMENT; k++) {
    struct value x = value_of((Real)-0.0, (Real)-0.0);
    const int index = k < depth ? a->inner.spans[k_span].part_at[k] : 0;
    const int32_t source =
        row.cell >= 0 && k < depth
            ? a->tiles.cells[cell_row(a->shape, a->side, tile, row.cell) + index].ref
            : -1;
    if (source >= 0) {
      const struct part col = a->inner.parts[a->inner.spans[k_span].first_part + index];
      x = formed(rounded(a->alpha), a->from + a->refs[source].offset, a->refs[source].tag, row.size,
                 col.size, row.within, col.within + k - col.position);
      x = plus(x, value_of(0, 0));
      if (!isfinite(x.re) || !isfinite(PARTS == 2 ? x.im : x.re)) *a->flag = 1;
    }
    UNROLL for (int part = 0; part < PARTS; part++) {
      const int64_t at = (number * PARTS + part) * edge * edge + packed_index(edge, outer, k);
      const Real real = part ? x.im : x.re;
      to[at] = real;
      if (has_singles) a->singles[at] = (float)(real * scale);
    }
  }
}

struct patch {
  Real at[PATCH][PATCH];
};

/* Adds four k, two apart, in the order of an mma. */
DEVICE void add_terms(struct patch *sums, GLOBAL const Real *a, GLOBAL const Real *b, bool negates,
                      bool is_careful) {
  UNROLL for (int k = 0; k < FRAGMENT; k += 2) {
    UNROLL for (int j = 0; j < PATCH; j++) {
      UNROLL for (int i = 0; i < PATCH; i++) {
        const Real x = a[i * FRAGMENT + k], y = b[j * FRAGMENT + k];
        if (is_careful && (is_padding(x) ? !isfinite(y) : is_padding(y) && !isfinite(x))) continue;
        sums->at[j][i] = fma(x, negates ? -y : y, sums->at[j][i]);
      }
    }
  }
}

/* For a real type, `im` is not used. */
DEVICE void add_product(struct patch *re, struct patch *im, GLOBAL const Real *a,
                        GLOBAL const Real *b, int edge, int depth, bool is_careful) {
  const int plane = edge * edge;
  for (int step = 0; step < 2 * ceil_div(depth, FRAGMENT); step++) {
    const int at = step / 2 * edge * FRAGMENT + step % 2;
    add_terms(re, a + at, b + at, false, is_careful);
    if (PARTS == 1) continue;
    add_terms(im, a + at, b + plane + at, false, is_careful);
    add_terms(re, a + plane + at, b + plane + at, true, is_careful);
    add_terms(im, a + plane + at, b + at, false, is_careful);
  }
}

struct single_patch {
  float at[PATCH][PATCH];
};

/* Adds four neighbouring k. */
DEVICE void add_single_terms(struct single_patch *sums, GLOBAL const float *a,
                             GLOBAL const float *b, bool negates) {
  UNROLL for (int k = 0; k < FRAGMENT / 2; k++) {
    UNROLL for (int j = 0; j < PATCH; j++) {
      UNROLL for (int i = 0; i < PATCH; i++) {
        const float x = a[i * FRAGMENT + k], y = b[j * FRAGMENT + k];
        sums->at[j][i] = fma(x, negates ? -y : y, sums->at[j][i]);
      }
    }
  }
}

/* Sums one product of tiles in floats, and adds it times `scale`. The chain ends here, because a
 * piece of a product may hold no more than these two tiles. */
DEVICE void add_single_product(struct patch *re, struct patch *im, GLOBAL const float *a,
                               GLOBAL const float *b, int edge, int depth, Real scale) {
  const int plane = edge * edge;
  struct single_patch single_re = {{{0}}}, single_im = {{{0}}};
  for (int step = 0; step < ceil_div(depth, FRAGMENT / 2); step++) {
    const int at = packed_index(edge, 0, step * (FRAGMENT / 2));
    add_single_terms(&single_re, a + at, b + at, false);
    if (PARTS == 1) continue;
    add_single_terms(&single_im, a + at, b + plane + at, false);
    add_single_terms(&single_re, a + plane + at, b + plane + at, true);
    add_single_terms(&single_im, a + plane + at, b + at, false);
  }
  UNROLL for (int j = 0; j < PATCH; j++) {
    UNROLL for (int i = 0; i < PATCH; i++) {
      re->at[j][i] = fma((Real)single_re.at[j][i], scale, re->at[j][i]);
      if (PARTS == 2) im->at[j][i] = fma((Real)single_im.at[j][i], scale, im->at[j][i]);
    }
  }
}

/* A patch of a tile of C. */
struct patch_place {
  int64_t group, layer;
  int which_row, which_col; /* the tile in its group */
  int row, col;             /* the corner in the tile */
};

/* Where a layer adds to. */
DEVICE GLOBAL Real *layer_values(const struct multiply_arguments *m, int64_t layer) {
  return layer == 0 ? (GLOBAL Real *)m->c_values
                    : (GLOBAL Real *)m->partial + (layer - 1) * m->c_elements * PARTS;
}

/* Loads or stores the sums, and returns whether C has any of them. */
DEVICE bool transfer_patch(bool stores, struct patch *re, struct patch *im,
                           const struct multiply_arguments *m, struct patch_place at) {
  GLOBAL const int32_t *cells = m->groups.cells + at.group * cells_per_group(m->shape);
  GLOBAL Real *c = layer_values(m, at.layer);
  struct spot rows[PATCH];
  bool has_any = false;
  UNROLL for (int i = 0; i < PATCH; i++) rows[i] = row_spot(m, at.group, at.which_row, at.row + i);
  UNROLL for (int j = 0; j < PATCH; j++) {
    const struct spot col = col_spot(m, at.group, at.which_col, at.col + j);
    UNROLL for (int i = 0; i < PATCH; i++) {
      if (!stores) re->at[j][i] = im->at[j][i] = 0;
      if (rows[i].cell < 0 || col.cell < 0) continue;
      const int32_t block =
          cells[rows[i].cell * (m->shape.parts[SIDE_B] << m->shape.group_shift) + col.cell];
      if (block < 0) continue;
      GLOBAL Real *element =
          c + (m->c_offset[block] + rows[i].within + (int64_t)col.within * rows[i].size) * PARTS;
      has_any = true;
      if (PARTS == 2 && stores) element[PARTS - 1] = im->at[j][i];
      if (PARTS == 2 && !stores) im->at[j][i] = element[PARTS - 1];
      if (stores) element[0] = re->at[j][i];
      if (!stores) re->at[j][i] = element[0];
    }
  }
  return has_any;
}

DEVICE struct patch_place patch_of(const struct multiply_arguments *m, int64_t item) {
  const int across = (int)m->shape.edge / PATCH, patches = across * across;
  const int64_t task = item / patches_per_group(m->shape);
  const int within = (int)(item - task * patches_per_group(m->shape)), tile = within / patches;
  const struct patch_place at = {m->groups.order[task % m->group_count],
                                 task / m->group_count,
                                 tile >> m->shape.group_shift,
                                 in_group(m->shape, tile),
                                 within % across * PATCH,
                                 within % patches / across * PATCH};
  return at;
}

/* The precision does not depend on the flag, which differs between the pieces of a product. */
DEVICE void multiply_patch(const struct multiply_arguments *m, int64_t item) {
  const bool is_careful = *m->flag;
  const struct patch_place at = patch_of(m, item);
  struct patch re, im;
  if (!transfer_patch(false, &re, &im, m, at)) return;
  const int edge = (int)m->shape.edge, reals = edge * edge * PARTS;
  const int32_t j = (m->groups.col[at.group] << m->shape.group_shift) + at.which_col;
  const struct limit tiles = layer_tiles(m, m->groups.row[at.group], at.layer);
  for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
    const int32_t col = m->a.list.col[tile], k = col >> m->shape.group_shift;
    if (in_group(m->shape, col) != at.which_row) continue;
    const int32_t other = member_in_word(find_word(&m->b.list, k, j), j);
    if (other < 0) continue;
    const int32_t of_a = m->a.log_norm[tile], of_b = m->b.log_norm[other];
    if (of_a + of_b <= 0) continue;
    const int depth = span_length(&m->inner, k);
    const int64_t in_a = (tile - m->start.tile[SIDE_A]) * reals + packed_index(edge, at.row, 0);
    const int64_t in_b = (other - m->start.tile[SIDE_B]) * reals + packed_index(edge, at.col, 0);
    GLOBAL const Real *a = (GLOBAL const Real *)m->a_values + in_a;
    GLOBAL const Real *b = (GLOBAL const Real *)m->b_values + in_b;
    if (MAY_MIX && tiles_allow_single(m->mixing, of_a, of_b))
      add_single_product(&re, &im, m->a_singles + in_a, m->b_singles + in_b, edge, depth,
                         (Real)two_to_the(tile_octaves(m->mixing, SIDE_A, of_a) +
                                          tile_octaves(m->mixing, SIDE_B, of_b)));
    else if (is_careful)
      add_product(&re, &im, a, b, edge, depth, true);
    else
      add_product(&re, &im, a, b, edge, depth, false);
  }
  transfer_patch(true, &re, &im, m, at);
}

DEVICE void multiply(const struct multiply_arguments *m, int64_t item) {
  if (m->needs_flag && !*m->flag) return;
  for (item += m->first_patch; item < m->end_patch; item += m->count) multiply_patch(m, item);
}
