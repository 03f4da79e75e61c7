#include "engine/cpu/packed_panels.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "cpu/prefetcher.h"

/* What a row of B meets in its column of A, as cutoffs. A block of B is multiplied in double
 * precision if it is above the first, and may be in single if it lies between the others. */
struct reach {
  int32_t in_double, lowest_in_single, highest_in_single;
};

static bool mixes(const struct job *job) {
  return job_precisions(job) > 1;
}

/* Gives the block the next place if it is wanted, and returns its offset. */
static inline uint32_t place(int64_t *lanes, bool is_wanted, int64_t size) {
  const uint32_t offset = is_wanted ? (uint32_t)*lanes : NOT_PACKED;
  *lanes += is_wanted ? size : 0;
  return offset;
}

/* Sets A's offsets and the reaches. */
static void lay_out_a(const struct packed_panels *packed, int64_t slice,
                      int64_t lanes[PRECISIONS]) {
  const struct job *job = packed->job;
  const struct panel *a = &job->load->side[SIDE_A].panels[slice];
  const struct panel *b = &job->load->side[SIDE_B].panels[slice];
  const int32_t *depths = slice_dimension(job->load, slice).size;
  const int64_t parts = type_parts(job->problem->type);
  for (int64_t k = 0; k < b->rows; k++)
    packed->reaches[k] = (struct reach){INT32_MAX, INT32_MAX, INT32_MIN};
  for (int64_t row = 0; row < a->rows; row++) {
    const int64_t height = round_up(parts * job->load->dimension[ROWS].size[row],
                                    cpu_packed_lanes(job->resources->cpu));
    for (uint32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++) {
      const int32_t k = a->blocks[i].col;
      const int32_t largest = highest_in_row(b, k);
      const int32_t cutoff = filter_cutoff(job->load->thresholds[row], a->blocks[i].log_norm);
      const int32_t in_double = cutoff + margin_of_block(job->mixing, a->blocks[i].log_norm);
      struct reach *reach = &packed->reaches[k];
      reach->in_double = (int32_t)min64(reach->in_double, in_double);
      packed->offsets[IN_DOUBLE][SIDE_A][i] =
          place(&lanes[IN_DOUBLE], above_cutoff(largest, in_double), height * parts * depths[k]);
      if (!mixes(job)) continue;
      const bool in_single = in_double > cutoff && above_cutoff(largest, cutoff) &&
                             !above_cutoff(b->blocks[b->row_start[k + 1] - 1].log_norm, in_double);
      packed->offsets[IN_SINGLE][SIDE_A][i] =
          place(&lanes[IN_SINGLE], in_single, height * packed_steps(IN_SINGLE, parts * depths[k]));
      if (!in_single) continue;
      reach->lowest_in_single = (int32_t)min64(reach->lowest_in_single, cutoff);
      reach->highest_in_single = (int32_t)max64(reach->highest_in_single, in_double);
    }
  }
}

/* The lanes that a block of B takes in a precision, or -1 if it is not needed in it. */
static inline int64_t lanes_of_b(const struct packed_panels *packed, int precision, int64_t k,
                                 int64_t depth, struct panel_block block) {
  const struct reach reach = packed->reaches[k];
  const bool is_wanted = precision == IN_DOUBLE
                             ? above_cutoff(block.log_norm, reach.in_double)
                             : above_cutoff(block.log_norm, reach.lowest_in_single) &&
                                   !above_cutoff(block.log_norm, reach.highest_in_single);
  return is_wanted
             ? packed_steps(precision, depth) * packed->job->load->dimension[COLS].size[block.col]
             : -1;
}

static void measure_b(const struct packed_panels *packed, int64_t slice,
                      int64_t lanes[PRECISIONS]) {
  const struct job *job = packed->job;
  const struct panel *b = &job->load->side[SIDE_B].panels[slice];
  const int32_t *depths = slice_dimension(job->load, slice).size;
  for (int64_t k = 0; k < b->rows; k++) {
    const int64_t depth = (int64_t)type_parts(job->problem->type) * depths[k];
    for (uint32_t i = b->row_start[k]; i < b->row_start[k + 1]; i++)
      for (int precision = 0; precision < PRECISIONS; precision++)
        lanes[precision] += max64(lanes_of_b(packed, precision, k, depth, b->blocks[i]), 0);
  }
}

salvo_status packed_panels_allocate(struct packed_panels *packed, const struct job *job,
                                    struct scope *scope) {
  const struct workload *load = job->load;
  const int precisions = job_precisions(job);
  *packed = (struct packed_panels){
      .job = job, .reaches = SCOPE_NEW(scope, struct reach, load->dimension[INNER].count)};
  for (int side = 0; side < SIDES; side++)
    for (int precision = 0; precision < precisions; precision++)
      packed->offsets[precision][side] = SCOPE_NEW(scope, uint32_t, load->side[side].most_blocks);
  if (mixes(job))
    packed->b_singles = SCOPE_NEW(scope, struct panel_block, load->side[SIDE_B].most_blocks);
  TRY(scope->status);
  int64_t most[SIDES][PRECISIONS] = {{0}};
  for (int64_t slice = 0; slice < load->slices; slice++) {
    int64_t lanes[SIDES][PRECISIONS] = {{0}};
    lay_out_a(packed, slice, lanes[SIDE_A]);
    measure_b(packed, slice, lanes[SIDE_B]);
    for (int side = 0; side < SIDES; side++)
      for (int precision = 0; precision < precisions; precision++)
        most[side][precision] = max64(most[side][precision], lanes[side][precision]);
  }
  for (int side = 0; side < SIDES; side++)
    for (int precision = 0; precision < precisions; precision++)
      packed->values[precision][side] = scope_alloc(scope, most[side][precision], LANE_BYTES);
  return scope->status;
}

void packed_panels_lay_out(const struct packed_panels *packed, int64_t slice,
                           const struct strips *strips) {
  const struct job *job = packed->job;
  const int32_t *depths = slice_dimension(job->load, slice).size;
  int64_t lanes[SIDES][PRECISIONS] = {{0}};
  /* A lone step still has the offsets from when its memory was taken. */
  if (job->load->slices > 1) lay_out_a(packed, slice, lanes[SIDE_A]);
  const int64_t *segment = strips->segment_start;
  for (const struct strip *strip = strips->strips; strip < strips->strips + strips->count; strip++)
    for (int64_t k = strip->first_row; k < strip->end_row; k++, segment++) {
      const int64_t depth = (int64_t)type_parts(job->problem->type) * depths[k];
      for (int64_t i = segment[0]; i < segment[1]; i++) {
        const struct panel_block block = strips->blocks[i];
        for (int precision = 0; precision < job_precisions(job); precision++) {
          const int64_t size = lanes_of_b(packed, precision, k, depth, block);
          const uint32_t offset = place(&lanes[SIDE_B][precision], size >= 0, size);
          packed->offsets[precision][SIDE_B][block.offset] = offset;
          (precision == IN_SINGLE ? packed->b_singles : strips->blocks)[i] =
              (struct panel_block){block.col, block.log_norm, offset};
        }
      }
    }
}

static inline bool is_packed(const struct packed_panels *packed, int side, int64_t block) {
  return packed->offsets[IN_DOUBLE][side][block] != NOT_PACKED ||
         (mixes(packed->job) && packed->offsets[IN_SINGLE][side][block] != NOT_PACKED);
}

/* A block of op(A) or op(B) with these dimensions, whose values have that form. */
static inline struct unpacked_block unpacked(int side, int64_t rows, int64_t cols, int form,
                                             int64_t parts) {
  const int64_t edge = side == SIDE_A ? rows : cols, depth = side == SIDE_A ? cols : rows;
  const bool runs_along_edge = (side == SIDE_A) == !(form & FORM_TRANSPOSE);
  return (struct unpacked_block){.edge = edge,
                                 .depth = depth,
                                 .edge_step = parts * (runs_along_edge ? 1 : depth),
                                 .depth_step = parts * (runs_along_edge ? edge : 1),
                                 .is_complex = parts == 2,
                                 .conjugates = form & FORM_CONJUGATE};
}

void packed_panels_fill_row(const struct packed_panels *packed, const struct panel_reader *reader,
                            int64_t row) {
  enum { BLOCKS_AHEAD = 8, MOST_BYTES_AHEAD = 512 };
  const struct job *job = packed->job;
  const struct problem *problem = job->problem;
  const struct panel *panel = reader->panel;
  const int side = reader->side;
  const int64_t slice = reader->slice;
  const int32_t *widths = panel_dimension(job->load, side, COLS, slice).size;
  const int64_t height = panel_dimension(job->load, side, ROWS, slice).size[row];
  const salvo_scalar factor = reader->factor;
  const double scales[PRECISIONS] = {1, ldexp(1, (int)-job->mixing.octaves[side])};
  for (int64_t i = panel->row_start[row], end = panel->row_start[row + 1]; i < end; i++) {
    const int64_t width = widths[panel->blocks[i].col], later = i + BLOCKS_AHEAD;
    if (later < panel_block_count(panel) && is_packed(packed, side, later))
      prefetch_stretch(reader_values(reader, later), 0,
                       min64(height * width * reader->element, MOST_BYTES_AHEAD));
    const int form = reader_form(reader, i);
    struct unpacked_block block = unpacked(side, height, width, form, type_parts(problem->type));
    block.values = reader_values(reader, i);
    for (int precision = 0; precision < job_precisions(job); precision++) {
      const int64_t offset = packed->offsets[precision][side][i];
      if (offset == NOT_PACKED) continue;
      const double scale = form & FORM_NEGATE ? -scales[precision] : scales[precision];
      block.scale = (salvo_scalar){scale * factor.re, scale * factor.im};
      if (precision == IN_SINGLE)
        block.quantizer = quantizer(job->mixing, side, panel->blocks[i].log_norm);
      pack_block(job->resources->cpu->tiles, side, precision, &block,
                 (char *)packed->values[precision][side] + offset * LANE_BYTES);
    }
  }
}

void packed_panels_fill(const struct packed_panels *packed, const struct panel_reader *reader) {
  const struct panel *panel = reader->panel;
#pragma omp parallel for schedule(guided) if (panel->elements * LANE_BYTES >= PARALLEL_BYTES)
  for (int64_t row = 0; row < panel->rows; row++) packed_panels_fill_row(packed, reader, row);
}

struct packed_operands packed_panels_operands(const struct packed_panels *packed, void *c) {
  const struct mixing *mixing = &packed->job->mixing;
  struct packed_operands operands = {
      .c = c,
      .parts = type_parts(packed->job->problem->type),
      .chain = mixing->chain,
      .unit = ldexp(1, (int)(mixing->octaves[SIDE_A] + mixing->octaves[SIDE_B]))};
  memcpy(operands.panel, packed->values, sizeof operands.panel);
  return operands;
}
