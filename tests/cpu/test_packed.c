/* pack_block() and cpu_run_packed() with every tile set, on whole numbers, so that results are
 * exact in both precisions. */
#include "support/harness.h"

#include "cpu/providers.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>

extern const struct tile_set tiles_32_bytes_anywhere, tiles_64_bytes_anywhere;

/* GUARD is in lanes, and a multiple of every vector. POISON makes NaNs of both precisions. */
enum { PRODUCTS = 4, LONGEST_DEPTH = 19, GUARD = 8, GUARD_VALUE = 77, POISON = 0xff };

static const double to_whole_numbers = 0x1.8p52, unit = 0.25;

static void with_every_set(void (*check)(struct cpu cpu)) {
  struct cpu cpu;
  seed_random(1);
  for (salvo_kernels choice = SALVO_KERNELS_AVX2; choice <= SALVO_KERNELS_AVX512; choice++)
    if (cpu_init(&cpu, choice) == SALVO_SUCCESS) check(cpu);
  OK(cpu_init(&cpu, SALVO_KERNELS_PORTABLE));
  check(cpu);
#ifndef EMULATED
  cpu.tiles = &tiles_32_bytes_anywhere;
  check(cpu);
  cpu.tiles = &tiles_64_bytes_anywhere;
  check(cpu);
#endif
}

/* Packed blocks, with poison before, between and after them. */
struct poisoned_panel {
  unsigned char *bytes;
  int64_t lanes;
};

/* Of one step. */
static int64_t packed_edge(const struct cpu *cpu, int side, int parts, int64_t edge) {
  return side == SIDE_A ? round_up(parts * edge, cpu_packed_lanes(cpu)) : edge;
}

static struct poisoned_panel new_panel(int64_t blocks, int64_t lanes_each) {
  const int64_t bytes = (GUARD + blocks * (lanes_each + GUARD)) * LANE_BYTES;
  return (struct poisoned_panel){memset(allocate(bytes, 1), POISON, (size_t)bytes), GUARD};
}

/* Returns the block's offset. */
static uint32_t append(const struct cpu *cpu, struct poisoned_panel *panel, int side, int precision,
                       const struct unpacked_block *block) {
  const int parts = block->is_complex ? 2 : 1;
  const int64_t offset = panel->lanes, lanes = packed_edge(cpu, side, parts, block->edge) *
                                               packed_steps(precision, parts * block->depth);
  unsigned char *to = panel->bytes + offset * LANE_BYTES;
  pack_block(cpu->tiles, side, precision, block, to);
  for (int i = 0; i < GUARD * LANE_BYTES; i++)
    CHECK(to[-1 - i] == POISON && to[lanes * LANE_BYTES + i] == POISON);
  panel->lanes += lanes + GUARD;
  return (uint32_t)offset;
}

static salvo_scalar times(salvo_scalar x, salvo_scalar y) {
  return (salvo_scalar){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

static double random_whole(int64_t largest) {
  return (double)(random_below(2 * largest + 1) - largest);
}

/* Appends a block of any form, and returns the elements that it stands for, by line and then k. A
 * block for single precision has noise, which the quantizer must remove. */
static salvo_scalar *append_random(const struct cpu *cpu, struct poisoned_panel *panel, int side,
                                   int precision, int parts, int64_t edge, int64_t depth,
                                   uint32_t *offset) {
  double *values = allocate(parts * edge * depth, sizeof *values);
  salvo_scalar *meant = allocate(edge * depth, sizeof *meant);
  const bool is_transposed = one_in(2);
  const struct unpacked_block block = {
      .values = values,
      .edge = edge,
      .depth = depth,
      .edge_step = parts * (is_transposed ? depth : 1),
      .depth_step = parts * (is_transposed ? 1 : edge),
      .is_complex = parts == 2,
      .conjugates = one_in(2),
      .scale = {one_in(2) ? 1 : -2, parts == 2 ? random_whole(1) : 0},
      .quantizer = to_whole_numbers};
  const double noise = precision == IN_SINGLE ? 0.0625 : 0;
  for (int64_t line = 0; line < edge; line++)
    for (int64_t k = 0; k < depth; k++) {
      const salvo_scalar x = {random_whole(3), parts == 2 ? random_whole(3) : 0};
      double *element = values + line * block.edge_step + k * block.depth_step;
      element[0] = x.re + noise;
      if (parts == 2) element[1] = (block.conjugates ? -x.im : x.im) - noise;
      meant[line * depth + k] = times(block.scale, x);
    }
  *offset = append(cpu, panel, side, precision, &block);
  free(values);
  return meant;
}

/* Packs random products for the block, and adds them to `wanted`, its place in C. */
static void add_products(const struct cpu *cpu, struct stack_block *block, int parts,
                         struct poisoned_panel panels[SIDES], struct product *products,
                         double *wanted) {
  const int64_t edges[SIDES] = {block->m, block->n};
  const double factor = block->precision == IN_SINGLE ? unit : 1;
  for (int side = 0; side < SIDES; side++)
    panels[side] =
        new_panel(PRODUCTS, packed_edge(cpu, side, parts, edges[side]) * parts * LONGEST_DEPTH);
  for (struct product *product = products; product < products + block->count; product++) {
    const int64_t depth = one_in(6) ? 0 : 1 + random_below(LONGEST_DEPTH);
    salvo_scalar *meant[SIDES];
    for (int side = 0; side < SIDES; side++)
      meant[side] = append_random(cpu, &panels[side], side, block->precision, parts, edges[side],
                                  depth, &product->offset[side]);
    product->k = (uint32_t)packed_steps(block->precision, parts * depth);
    block->depth += (uint32_t)depth;
    for (int64_t col = 0, i = 0; col < block->n; col++)
      for (int64_t row = 0; row < block->m; row++, i += parts)
        for (int64_t k = 0; k < depth; k++) {
          const salvo_scalar term =
              times(meant[SIDE_A][row * depth + k], meant[SIDE_B][col * depth + k]);
          wanted[i] += factor * term.re;
          if (parts == 2) wanted[i + 1] += factor * term.im;
        }
    free(meant[SIDE_A]), free(meant[SIDE_B]);
  }
}

/* A stack with an m x n block in each precision. C has guards before, between and after them. */
static void check_stack(struct cpu cpu, int parts, int32_t m, int32_t n) {
  const int64_t elements = (int64_t)m * n;
  const int64_t reals = parts * (GUARD + PRECISIONS * (elements + GUARD));
  double *c = allocate(reals, sizeof *c), *wanted = allocate(reals, sizeof *wanted);
  for (int64_t i = 0; i < reals; i++) c[i] = wanted[i] = GUARD_VALUE;

  struct stack_block blocks[PRECISIONS];
  struct product products[PRECISIONS * PRODUCTS + STACK_LOOKAHEAD] = {0};
  struct poisoned_panel panels[PRECISIONS][SIDES];
  struct packed_operands operands = {.c = c, .parts = parts, .unit = unit};
  for (int precision = 0; precision < PRECISIONS; precision++) {
    struct stack_block *block = &blocks[precision];
    *block = (struct stack_block){.offset = GUARD + precision * (elements + GUARD),
                                  .m = m,
                                  .n = n,
                                  .first = (uint32_t)precision * PRODUCTS,
                                  .count = 1 + (uint32_t)random_below(PRODUCTS),
                                  .overwrite = one_in(2),
                                  .precision = (uint8_t)precision};
    for (int64_t i = parts * block->offset; i < parts * (block->offset + elements); i++) {
      wanted[i] = block->overwrite ? 0 : random_whole(9);
      c[i] = block->overwrite ? NAN : wanted[i];
    }
    add_products(&cpu, block, parts, panels[precision], products + block->first,
                 wanted + parts * block->offset);
    for (int side = 0; side < SIDES; side++)
      operands.panel[precision][side] = panels[precision][side].bytes;
  }
  /* Half of the stacks get the shortest chains that they allow, and half get short chunks. */
  operands.chain = one_in(2) ? 0 : LONGEST_CHAIN;
  for (int i = 0; i < PRODUCTS; i++)
    operands.chain = max64(operands.chain, products[IN_SINGLE * PRODUCTS + i].k);
  if (one_in(2)) cpu.chunk_bytes = random_below(2 * LONGEST_DEPTH * LANE_BYTES * (m + n) + 1);

  int64_t flop[PRECISIONS] = {1, 1};
  cpu_run_packed(&cpu, &operands, &(struct stack){blocks, PRECISIONS, products}, flop);
  for (int64_t i = 0; i < reals; i++)
    if (c[i] != wanted[i])
      FAIL_TEST("%d x %d of %d parts, in vectors of %d lanes: real %d of %d is %g, not %g", m, n,
                parts, (int)cpu_packed_lanes(&cpu), (int)i, (int)reals, c[i], wanted[i]);
  for (int precision = 0; precision < PRECISIONS; precision++) {
    assert_int_equal(flop[precision], 1 + 2 * elements * blocks[precision].depth);
    free(panels[precision][SIDE_A].bytes), free(panels[precision][SIDE_B].bytes);
  }
  free(c), free(wanted);
}

/* From empty blocks to those of three bands and three tiles across. Those that may be a single tile
 * end at every lane, and the others at a random one. */
static void check_shapes(struct cpu cpu) {
  const int32_t lanes = (int32_t)cpu_packed_lanes(&cpu);
  for (int parts = 1; parts <= 2; parts++)
    for (int32_t n = 0; n <= 2 * PACKED_COLUMNS + 1; n++) {
      check_stack(cpu, parts, 0, n);
      for (int32_t vectors = 1; vectors <= 2 * TILE_VECTORS + 1; vectors++) {
        const bool every_lane = vectors <= TILE_VECTORS && n <= PACKED_COLUMNS;
        const int64_t chosen = random_below(lanes / parts);
        for (int32_t missing = 0; missing < lanes / parts; missing++)
          if (every_lane || missing == chosen)
            check_stack(cpu, parts, vectors * lanes / parts - missing, n);
      }
    }
}

static void every_shape_is_exact(void **state) {
  (void)state;
  with_every_set(check_shapes);
}

/* Overwrites c with a sum of outer products. In the i-th, each element of A is terms[i][SIDE_A],
 * and likewise for B. */
static void sum_outer_products(const struct cpu *cpu, struct packed_operands operands,
                               struct stack_block block, const salvo_scalar (*terms)[SIDES]) {
  const int parts = operands.parts;
  struct product *products = allocate(block.count + STACK_LOOKAHEAD, sizeof *products);
  struct poisoned_panel panels[SIDES];
  for (int side = 0; side < SIDES; side++) {
    const int64_t edge = side == SIDE_A ? block.m : block.n;
    panels[side] = new_panel(block.count, packed_edge(cpu, side, parts, edge) * parts);
    operands.panel[block.precision][side] = panels[side].bytes;
    for (uint32_t i = 0; i < block.count; i++) {
      const double element[] = {terms[i][side].re, terms[i][side].im};
      const struct unpacked_block constant = {
          .values = element, .edge = edge, .depth = 1, .is_complex = parts == 2, .scale = {1, 0}};
      products[i].offset[side] = append(cpu, &panels[side], side, block.precision, &constant);
      products[i].k = (uint32_t)packed_steps(block.precision, parts);
    }
  }
  block.overwrite = true;
  cpu_run_packed(cpu, &operands, &(struct stack){&block, 1, products}, (int64_t[PRECISIONS]){0});
  free(products), free(panels[SIDE_A].bytes), free(panels[SIDE_B].bytes);
}

/* A float that holds 2^24 loses each 1 that is added to it, so the sum tells how long the first
 * chain was. */
static void check_chains(struct cpu cpu) {
  enum { TERMS = 9, EDGE = 37 };
  salvo_scalar terms[TERMS][SIDES];
  for (int i = 0; i < TERMS; i++) terms[i][SIDE_A] = terms[i][SIDE_B] = salvo_real(i ? 1 : 0x1p12);
  double c[EDGE * EDGE];
  cpu.chunk_bytes = MIB;
  for (int precision = 0; precision < PRECISIONS; precision++)
    for (int32_t edge = 1; edge <= EDGE; edge += 4)
      for (int chain = 1; chain <= TERMS; chain++) {
        sum_outer_products(
            &cpu, (struct packed_operands){.c = c, .parts = 1, .chain = chain, .unit = 1},
            (struct stack_block){
                .m = edge, .n = edge, .count = TERMS, .precision = (uint8_t)precision},
            (const salvo_scalar(*)[SIDES])terms);
        const int kept = TERMS - (precision == IN_SINGLE ? chain : 1);
        for (int i = 0; i < edge * edge; i++) CHECK(c[i] == 0x1p24 + kept);
      }
}

static void a_sum_of_floats_ends_with_its_chain(void **state) {
  (void)state;
  with_every_set(check_chains);
}

/* Neither the lanes past a block's edge nor a real scale may multiply it by zero. */
static void check_infinity(struct cpu cpu) {
  const salvo_scalar terms[][SIDES] = {{{2, 3}, {INFINITY, 0}}, {{INFINITY, 0}, {2, 3}}};
  for (int parts = 1; parts <= 2; parts++)
    for (int i = 0; i < COUNT_OF(terms); i++) {
      double c[2] = {0};
      feclearexcept(FE_INVALID);
      sum_outer_products(&cpu, (struct packed_operands){.c = c, .parts = parts},
                         (struct stack_block){.m = 1, .n = 1, .count = 1}, &terms[i]);
      CHECK(!fetestexcept(FE_INVALID));
      for (int part = 0; part < parts; part++) CHECK(c[part] == INFINITY);
    }
}

static void an_infinity_makes_no_nan(void **state) {
  (void)state;
  with_every_set(check_infinity);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_shape_is_exact),
      cmocka_unit_test(a_sum_of_floats_ends_with_its_chain),
      cmocka_unit_test(an_infinity_makes_no_nan),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
