#include "engine/gpu/operands.h"

#include "base/tuning.h"
#include "device/launch.h"
#include "engine/gpu/norms.h"

/* The form that makes the outer lines a block's rows. */
static int turn_of(int side) {
  return side == SIDE_B ? FORM_TRANSPOSE : 0;
}

salvo_status operands_list_stored(const struct problem *problem, struct tiled_product *product) {
  struct scratch *scratch = product->scratch;
  struct acc_memory norms = {0};
  product->side[SIDE_A].row_blocks =
      SCRATCH_ZEROED(scratch, int32_t, problem->extent[ROWS].local_count);
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &problem->operand[side];
    const struct storage *storage = operand->storage;
    struct tiled_operand *tiled = &product->side[side];
    tiled->ref_count = (operand->mirror_form ? 2 : 1) * storage->blocks;
    tiled->refs = SCRATCH_NEW(scratch, struct block_ref, tiled->ref_count);
    if (problem->eps > 0 && (side == SIDE_A || storage != problem->operand[SIDE_A].storage)) {
      scratch_drop(scratch, norms);
      norms =
          device_block_norms(scratch, storage, problem->type, largest_operand_block(problem, side));
    }
    TRY(scratch->status);
    LAUNCH(scratch->device, list_refs, storage_arrays(storage), norms,
           product->tiling[outer_dimension(side)].arrays, product->tiling[INNER].arrays,
           tiled->refs, tiled->row_blocks, storage->blocks, storage->rows,
           type_bytes(problem->type),
           {(int)operand->op ^ turn_of(side), operand->mirror_form, false});
  }
  scratch_drop(scratch, norms);
  return SALVO_SUCCESS;
}

void operand_list_panels(const struct problem *problem, const struct workload *load, int side,
                         bool from_sources, struct block_ref *refs) {
  const int64_t element = type_bytes(problem->type);
  for (int64_t slice = 0; slice < load->slices; slice++) {
    const struct panel *panel = &load->side[side].panels[slice];
#pragma omp parallel for schedule(static) if (panel_block_count(panel) >= PARALLEL_BLOCKS)
    for (int64_t row = 0; row < panel->rows; row++)
      for (uint32_t i = panel->row_start[row]; i < panel->row_start[row + 1]; i++) {
        const struct panel_block block = panel->blocks[i];
        refs[i] = (struct block_ref){
            .row = (int32_t)(side == SIDE_A ? row : block.col),
            .col = (int32_t)(load->slice_first[slice] + (side == SIDE_A ? block.col : row)),
            .key = block.log_norm - (side == SIDE_A ? load->thresholds[row] : 0),
            .offset = block.offset * element};
        if (!from_sources) continue;
        refs[i].col = ref_inner(&panel->sources[i], side);
        refs[i].tag = (uint8_t)(panel->sources[i].tag ^ turn_of(side));
        refs[i].offset = panel->sources[i].offset;
      }
    refs += panel_block_count(panel);
  }
}
