#include "engine/cpu/job.h"

#include "engine/common/pack.h"

void job_pack(const struct job *job, int side, const struct panel *panel, struct device *place,
              struct acc_memory to) {
  TIMED(job->resources->timers, TIMER_PACK,
        panel_pack(job->problem, side, job->load->side[side].sources, panel, place, to));
}
