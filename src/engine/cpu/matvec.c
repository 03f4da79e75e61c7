#include "engine/cpu/matvec.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/cpu.h"

salvo_status matvec_reserve_products(struct matvec *matvec, int threads, struct scope *scope) {
  matvec->threads = threads;
  matvec->stride = round_up(storage_longest_row(matvec->a) + STACK_LOOKAHEAD, CACHE_LINE);
  matvec->products = SCOPE_ZEROED(scope, struct product, threads * matvec->stride);
  return scope->status;
}

bool matvec_next_run(const struct matvec *matvec, struct row_run *run) {
  const struct storage *a = matvec->a;
  salvo_range *rows = &run->rows;
  if (a->blocks == 0 || rows->end == a->rows) return false;
  rows->begin = rows->end;
  const int64_t origin = a->offset[a->row_start[rows->begin]];
  while (rows->end < a->rows && a->offset[a->row_start[rows->end + 1]] - origin <= UINT32_MAX)
    rows->end++;
  run->values = acc_at(dual_memory(&a->values, matvec->place), origin * type_bytes(matvec->type));
  return true;
}

struct stack matvec_stack(const struct matvec *matvec, const struct row_run *run, int64_t row,
                          struct stack_block *block) {
  const struct storage *a = matvec->a;
  const struct extent *rows = &matvec->extent[ROWS], *cols = &matvec->extent[COLS];
  const int64_t origin = a->offset[a->row_start[run->rows.begin]];
  const int32_t i = matvec->global[ROWS][row];
  struct product *products = matvec->products + thread_number() * matvec->stride;
  *block = (struct stack_block){.offset = rows->first[i], .m = rows->size[i], .n = 1};
  for (salvo_range blocks = storage_row(a, row); blocks.begin < blocks.end; blocks.begin++) {
    const int32_t j = matvec->global[COLS][a->col[blocks.begin]];
    products[block->count++] =
        (struct product){{(uint32_t)(a->offset[blocks.begin] - origin), (uint32_t)cols->first[j]},
                         (uint32_t)cols->size[j]};
    block->depth += (uint32_t)cols->size[j];
  }
  return (struct stack){block, block->count > 0, products, false};
}

salvo_status host_reserve_matvec(struct matvec *matvec, struct scope *scope) {
  return matvec_reserve_products(matvec, threads_wanted(), scope);
}

salvo_status host_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y) {
  struct cpu *cpu = matvec->resources.cpu;
  cpu_begin(cpu, matvec->extent[ROWS].largest, 1);
  for (struct row_run run = {0}; matvec_next_run(matvec, &run);) {
    const struct cpu_operands operands = {
        .type = matvec->type,
        .panel = {host_address(run.values, 0), host_address(x, 0)},
        .c = host_address(y, 0)};
#pragma omp parallel for schedule(dynamic, 4)                                                      \
    num_threads(matvec->threads) if (matvec->a->values.bytes >= PARALLEL_BYTES)
    for (int64_t row = run.rows.begin; row < run.rows.end; row++) {
      struct stack_block block;
      const struct stack stack = matvec_stack(matvec, &run, row, &block);
      int64_t flop[KERNEL_CHOICES] = {0};
      cpu_run_stack(cpu, &operands, &stack, flop);
    }
  }
  cpu_end(cpu);
  return SALVO_SUCCESS;
}
