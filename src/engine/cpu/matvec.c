#include "engine/cpu/matvec.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/cpu/mirrored_matvec.h"

/* Consecutive rows whose blocks a stack's 32-bit offsets can reach. */
struct row_run {
  salvo_range rows;
  const void *values; /* from the first row's on */
};

static salvo_status check_rows(const struct storage *a) {
  for (int64_t row = 0; a->blocks > 0 && row < a->rows; row++) {
    const int64_t elements = a->offset[a->row_start[row + 1]] - a->offset[a->row_start[row]];
    if (elements > INT32_MAX)
      return FAIL(SALVO_ERROR_TOO_LARGE,
                  "a block row has %" PRId64
                  " elements on one rank; a product with a vector takes up to %d",
                  elements, INT32_MAX);
  }
  return SALVO_SUCCESS;
}

salvo_status host_reserve_matvec(struct matvec *matvec, struct workspace workspace) {
  if (matvec->a.mirror_form) return mirrored_matvec_reserve(matvec, workspace.host);
  TRY(check_rows(matvec->a.storage));
  matvec->threads = threads_wanted();
  matvec->stride = round_up(storage_longest_row(matvec->a.storage) + STACK_LOOKAHEAD, CACHE_LINE);
  matvec->products = SCOPE_ZEROED(workspace.host, struct product, matvec->threads * matvec->stride);
  return workspace.host->status;
}

/* Moves on to the next run. Start with all zeros; it returns false at the end. */
static bool next_run(const struct matvec *matvec, struct row_run *run) {
  const struct storage *a = matvec->a.storage;
  salvo_range *rows = &run->rows;
  if (a->blocks == 0 || rows->end == a->rows) return false;
  rows->begin = rows->end;
  const int64_t origin = a->offset[a->row_start[rows->begin]];
  while (rows->end < a->rows && a->offset[a->row_start[rows->end + 1]] - origin <= UINT32_MAX)
    rows->end++;
  run->values = host_address(dual_memory(&a->values, NULL), origin * type_bytes(matvec->a.type));
  return true;
}

/* The stack of one row of a run, which lies in `block` and in the calling thread's products. */
static struct stack row_stack(const struct matvec *matvec, const struct row_run *run, int64_t row,
                              struct stack_block *block) {
  const struct storage *a = matvec->a.storage;
  const struct extent *rows = &matvec->a.extent[ROWS], *cols = &matvec->a.extent[COLS];
  const int64_t origin = a->offset[a->row_start[run->rows.begin]];
  const int32_t i = rows->global[row];
  struct product *products = matvec->products + thread_number() * matvec->stride;
  *block =
      (struct stack_block){.offset = matvec_row_start(matvec, row), .m = rows->size[i], .n = 1};
  for (salvo_range blocks = storage_row(a, row); blocks.begin < blocks.end; blocks.begin++) {
    const int32_t j = cols->global[a->col[blocks.begin]];
    products[block->count++] = (struct product){{(uint32_t)(a->offset[blocks.begin] - origin),
                                                 (uint32_t)matvec_col_start(matvec, blocks.begin)},
                                                (uint32_t)cols->size[j]};
    block->depth += (uint32_t)cols->size[j];
  }
  return (struct stack){block, block->count > 0, products};
}

void host_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y) {
  struct cpu *cpu = matvec->resources.cpu;
  zero_bytes(host_address(y, 0), matvec->length * type_bytes(matvec->a.type));
  if (matvec->a.mirror_form) {
    mirrored_matvec(matvec, host_address(x, 0), host_address(y, 0));
    return;
  }
  cpu_begin(cpu, matvec->a.extent[ROWS].largest, 1);
  for (struct row_run run = {0}; next_run(matvec, &run);) {
    const struct cpu_operands operands = {
        .type = matvec->a.type, .panel = {run.values, host_address(x, 0)}, .c = host_address(y, 0)};
#pragma omp parallel for schedule(dynamic, 4)                                                      \
    num_threads(matvec->threads) if (matvec->a.storage->values.bytes >= PARALLEL_BYTES)
    for (int64_t row = run.rows.begin; row < run.rows.end; row++) {
      struct stack_block block;
      const struct stack stack = row_stack(matvec, &run, row, &block);
      int64_t flop[KERNEL_CHOICES] = {0};
      cpu_run_stack(cpu, &operands, &stack, flop);
    }
  }
  cpu_end(cpu);
}
