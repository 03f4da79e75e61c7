#include "engine/cpu/job.h"

bool is_stored_as_needed(const struct job *job, int side) {
  const struct problem *problem = job->problem;
  const struct operand *operand = &problem->operand[side];
  return operand->storage->values.host && operand->op == panel_form(problem, side) &&
         !operand->mirror_form && (side == SIDE_A || scalar_equals(problem->alpha, 1)) &&
         !problem->extent[INNER].is_limited && job->load->side[side].sources->received.bytes == 0 &&
         operand->storage->elements <= UINT32_MAX;
}

void job_pack(const struct job *job, int side, struct packing_list list, struct device *place,
              struct acc_memory to) {
  TIMED(job->resources->timers, TIMER_PACK,
        panel_pack(job->problem, side, job->load->side[side].sources, list, place, to));
}
