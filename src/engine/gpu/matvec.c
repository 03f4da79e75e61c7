#include "engine/gpu/matvec.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "device/batch.h"
#include "device/check.h"
#include "device/staging.h"
#include "device/steps.h"
#include "engine/cpu/matvec.h"

static struct batch_operands operands_of(const struct matvec *matvec) {
  return (struct batch_operands){.type = matvec->type,
                                 .family = device_family(matvec->resources.device, matvec->type),
                                 .large_edge = INT64_MAX,
                                 .largest_k = matvec->extent[COLS].largest,
                                 .streams_c = !matvec->place,
                                 .streams_panels = !matvec->place};
}

salvo_status device_reserve_matvec(struct matvec *matvec, struct scope *scope) {
  struct device *device = matvec->resources.device;
  const struct batch_operands operands = operands_of(matvec);
  TRY(staging_ensure(device, threads_wanted(),
                     batch_slot_bytes(&operands, matvec->extent[ROWS].largest, 1)));
  matvec->batches = SCOPE_NEW(scope, struct batch, device->staging.channels_used);
  TRY(matvec_reserve_products(matvec, device->staging.channels_used, scope));
  for (int i = 0; i < matvec->threads; i++) TRY(batch_init(&matvec->batches[i], device, i, scope));
  return SALVO_SUCCESS;
}

static void multiply_run(const struct matvec *matvec, const struct row_run *run,
                         struct batch_operands operands) {
#pragma omp parallel num_threads(matvec->threads) if (matvec->a->values.bytes >= PARALLEL_BYTES)
  {
    struct batch *batch = &matvec->batches[thread_number()];
    batch->operands = operands;
#pragma omp for schedule(dynamic, 4) nowait
    for (int64_t row = run->rows.begin; row < run->rows.end; row++) {
      struct stack_block block;
      const struct stack stack = matvec_stack(matvec, run, row, &block);
      batch_add(batch, &stack);
    }
    batch_finish(batch);
  }
}

salvo_status device_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y) {
  struct device *device = matvec->resources.device;
  struct batch_operands operands = operands_of(matvec);
  operands.panel[SIDE_B] = x;
  operands.c = y;
  device_start_step(device);
  for (struct row_run run = {0}; matvec_next_run(matvec, &run);) {
    operands.panel[SIDE_A] = run.values;
    multiply_run(matvec, &run, operands);
  }
  device_stop_step(device, 0);
  device_follow_step(device, 0);
  /* The host is about to read a streamed y. */
  return matvec->place ? SALVO_SUCCESS : device_wait(device);
}
