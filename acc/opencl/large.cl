/* The program of FAMILY_LARGE. A work-group is a square squad of threads, and owns a patch of a
 * block of C. It takes each product in slices of k, which it stages in local memory. An element's
 * terms are added in the same order as in a warp's tile, and so round alike. */
#ifdef SQUAD_EDGE

enum { SQUAD = SQUAD_EDGE * SQUAD_EDGE, PATCH_EDGE = SQUAD_EDGE * SUMS_EDGE };

/* Copies `depth` lines, `pitch` elements apart, of which `width` elements lie in the patch. */
DEVICE void stage(LOCAL Real *to, GLOBAL const Real *from, int64_t pitch, int width, int depth) {
  for (int i = get_local_id(0); i < depth * PATCH_EDGE; i += SQUAD) {
    const int line = i / PATCH_EDGE, place = i % PATCH_EDGE;
    UNROLL for (int part = 0; part < PARTS; part++) to[i * PARTS + part] =
        place < width ? from[(line * pitch + place) * PARTS + part] : (Real)0;
  }
}

/* A thread's rows, and its columns, lie a squad's edge apart, so that neighbours read neighbours.
 */
DEVICE void fetch(Real to[SUMS_EDGE][PARTS], LOCAL const Real *line, int first) {
  UNROLL for (int i = 0; i < SUMS_EDGE; i++) {
    UNROLL for (int part = 0; part < PARTS; part++) to[i][part] =
        line[(first + i * SQUAD_EDGE) * PARTS + part];
  }
}

DEVICE void add_slice(Real sums[SUMS_EDGE][SUMS_EDGE][PARTS], LOCAL const Real *a_slice,
                      LOCAL const Real *b_slice, int depth) {
  for (int k = 0; k < depth; k++) {
    Real a[SUMS_EDGE][PARTS], b[SUMS_EDGE][PARTS];
    fetch(a, a_slice + k * PATCH_EDGE * PARTS, get_local_id(0) % SQUAD_EDGE);
    fetch(b, b_slice + k * PATCH_EDGE * PARTS, get_local_id(0) / SQUAD_EDGE);
    UNROLL for (int j = 0; j < SUMS_EDGE; j++) {
      UNROLL for (int i = 0; i < SUMS_EDGE; i++)
          add_term(&sums[j][i][0], &sums[j][i][PARTS - 1], a[i], b[j]);
    }
  }
}

DEVICE void transfer_patch(bool stores, Real sums[SUMS_EDGE][SUMS_EDGE][PARTS],
                           const struct tile *patch, GLOBAL Real *c) {
  UNROLL for (int j = 0; j < SUMS_EDGE; j++) {
    UNROLL for (int i = 0; i < SUMS_EDGE; i++) {
      const int row = get_local_id(0) % SQUAD_EDGE + i * SQUAD_EDGE;
      const int col = get_local_id(0) / SQUAD_EDGE + j * SQUAD_EDGE;
      UNROLL for (int part = 0; part < PARTS; part++)
          transfer_real(stores, &sums[j][i][part], patch, row, col, part, c);
    }
  }
}

/* Each block has `patches` groups, which is enough for the largest. Those that are left over have
 * nothing to do. */
__kernel __attribute__((reqd_work_group_size(SQUAD, 1, 1))) void
large(MEMORY(blocks), MEMORY(products), MEMORY(a), MEMORY(b), MEMORY(c), int64_t patches) {
  LOCAL Real a_slice[SLICE_DEPTH * PATCH_EDGE * PARTS], b_slice[SLICE_DEPTH * PATCH_EDGE * PARTS];
  struct tile patch = AT(struct tile, blocks)[get_group_id(0) / patches];
  const int64_t number = get_group_id(0) % patches, down = (patch.m - 1) / PATCH_EDGE + 1;
  const int64_t col = min(number / down * PATCH_EDGE, (int64_t)patch.n);
  patch.row = (int32_t)(number % down * PATCH_EDGE);
  patch.col = (int32_t)col;
  patch.rows = (uint16_t)min(patch.m - patch.row, (int)PATCH_EDGE);
  patch.cols = (uint16_t)min(patch.n - patch.col, (int)PATCH_EDGE);

  Real sums[SUMS_EDGE][SUMS_EDGE][PARTS];
  transfer_patch(false, sums, &patch, AT(Real, c));
  GLOBAL const struct product *now = AT(struct product, products) + patch.first;
  GLOBAL const struct product *end = now + (patch.cols > 0 ? patch.count : 0);
  for (int64_t k = 0; now < end;) {
    const struct product p = *now;
    const int depth = (int)min(p.k - k, (int64_t)SLICE_DEPTH);
    stage(a_slice, AT(Real, a) + (p.offset[SIDE_A] + k * patch.m + patch.row) * PARTS, patch.m,
          patch.rows, depth);
    stage(b_slice, AT(Real, b) + (p.offset[SIDE_B] + k * patch.n + patch.col) * PARTS, patch.n,
          patch.cols, depth);
    BARRIER();
    add_slice(sums, a_slice, b_slice, depth);
    BARRIER();
    k += depth;
    if (k < p.k) continue;
    k = 0;
    now++;
  }
  transfer_patch(true, sums, &patch, AT(Real, c));
}

#endif
