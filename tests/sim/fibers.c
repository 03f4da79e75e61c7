/* Runs a kernel's threads as fibers. A warp runs alone until the next barrier, so a missing one
 * shows; its lanes meet at each mma, ballot and shuffle. */
#include "sim/internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef SIM_ASAN
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(fake, bottom, size) ((void)(fake))  // NOLINT
#define __sanitizer_finish_switch_fiber(fake, bottom, size) ((void)(fake)) // NOLINT
#endif

/* The odd size keeps the stacks' tops out of each other's cache sets. */
enum { LANES = 32, MOST_THREADS = 256, STACK_WORDS = 8 * 1024 + 40, SAVED_REGISTERS = 6 };

enum state { RUNNABLE, AT_MMA, AT_BALLOT, AT_SHUFFLE, AT_BARRIER, FINISHED };

static struct fiber {
  void *top; /* of its stack, while it is not running */
  double *c[2], a[2], b;
  enum state state;
  uint32_t given, taken; /* in a ballot or a shuffle */
  int source;
} fibers[MOST_THREADS];

static _Alignas(16) uintptr_t stacks[MOST_THREADS][STACK_WORDS];

static struct {
  void *top;
  const void *bottom; /* these two are for AddressSanitizer */
  size_t bytes;
  const struct sim_kernel *kernel;
  const void *argument;
  void *shared;
} scheduler;

struct sim_index sim_thread, sim_block, sim_grid;

/* swapcontext() takes twenty times as long, as it also switches the signal mask. */
void sim_switch(void **from, void *to);
__asm__(".text\n"
        "sim_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  pop %rax\n"
        "  jmp *%rax\n");

static void yield(enum state state) {
  struct fiber *fiber = &fibers[sim_thread.x];
  void *fake_stack = NULL;
  if (!scheduler.shared) sim_abort("the threads of a kernel without shared memory meet");
  fiber->state = state;
  __sanitizer_start_switch_fiber(&fake_stack, scheduler.bottom, scheduler.bytes);
  sim_switch(&fiber->top, scheduler.top);
  __sanitizer_finish_switch_fiber(fake_stack, &scheduler.bottom, &scheduler.bytes);
}

/* A fiber serves one thread of every block, so its stack is never abandoned. */
static void serve(void) {
  __sanitizer_finish_switch_fiber(NULL, &scheduler.bottom, &scheduler.bytes);
  for (;;) {
    scheduler.kernel->run(scheduler.argument);
    yield(FINISHED);
  }
}

static void resume(unsigned thread) {
  struct fiber *fiber = &fibers[thread];
  void *fake_stack = NULL;
  if (!fiber->top) {
    uintptr_t *entry = &stacks[thread][STACK_WORDS - 2];
    *entry = (uintptr_t)serve;
    fiber->top = entry - SAVED_REGISTERS;
  }
  sim_thread.x = thread;
  __sanitizer_start_switch_fiber(&fake_stack, stacks[thread], sizeof stacks[thread]);
  sim_switch(&scheduler.top, fiber->top);
  __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

void sim_barrier(void) {
  if (!sim.ignores_barriers) yield(AT_BARRIER);
}

void *sim_shared_memory(void) {
  return scheduler.shared;
}

enum { COPY_BYTES = 16, MOST_COPIES = 128 };

static struct copy_queue {
  struct {
    void *to;
    const void *from;
    int64_t batch;
  } ring[MOST_COPIES];
  int64_t started, done, batches;
} copies[MOST_THREADS];

void sim_start_copy(void *to, const void *from) {
  struct copy_queue *queue = &copies[sim_thread.x];
  if (((uintptr_t)to | (uintptr_t)from) % COPY_BYTES)
    sim_abort("a copy to shared memory is misaligned");
  if (queue->started - queue->done == MOST_COPIES) sim_abort("a thread never waits for its copies");
  const int64_t turn = queue->started++ % MOST_COPIES;
  queue->ring[turn].to = memset(to, 0xff, COPY_BYTES);
  queue->ring[turn].from = from;
  queue->ring[turn].batch = queue->batches;
}

void sim_close_copies(int batches_left) {
  struct copy_queue *queue = &copies[sim_thread.x];
  queue->batches++;
  for (; queue->done < queue->started; queue->done++) {
    const int64_t turn = queue->done % MOST_COPIES;
    if (queue->ring[turn].batch >= queue->batches - batches_left) return;
    memcpy(queue->ring[turn].to, queue->ring[turn].from, COPY_BYTES);
  }
}

static uint32_t exchange(enum state state, uint32_t mask, uint32_t value, int source) {
  struct fiber *fiber = &fibers[sim_thread.x];
  if (mask != UINT32_MAX || source < 0 || source >= LANES)
    sim_abort("a part of a warp is asked for");
  fiber->given = value;
  fiber->source = source;
  yield(state);
  return fiber->taken;
}

uint32_t sim_ballot(uint32_t mask, int predicate) {
  return exchange(AT_BALLOT, mask, predicate != 0, 0);
}

uint32_t sim_shuffle(uint32_t mask, uint32_t value, int lane) {
  return exchange(AT_SHUFFLE, mask, value, lane);
}

// NOLINTNEXTLINE(readability-non-const-parameter): multiply() writes through them
void sim_mma(double *upper, double *lower, double a_upper, double a_lower, double b) {
  struct fiber *fiber = &fibers[sim_thread.x];
  *fiber = (struct fiber){.top = fiber->top, .c = {upper, lower}, .a = {a_upper, a_lower}, .b = b};
  if (sim.architecture < 80) sim_abort("this device has no mma for doubles");
  yield(AT_MMA);
}

/* Lane 4 g + t has a(g, t) and b(t, g), and takes c(g, 2 t) and c(g, 2 t + 1). */
static void multiply(struct fiber *warp) {
  for (int lane = 0; lane < LANES; lane++) {
    if (!warp[lane].c[1] != !warp[0].c[1]) sim_abort("the lanes of a warp are at different mma");
    for (int half = 0; half < 2 && warp[lane].c[half]; half++)
      for (int i = 0; i < 2; i++) {
        double *c = &warp[lane].c[half][sim.breaks_mma ? 1 - i : i];
        for (int k = 0; k < 4; k++)
          *c = fma(warp[lane / 4 * 4 + k].a[half], warp[(lane % 4 * 2 + i) * 4 + k].b, *c);
      }
  }
}

static void meet(struct fiber *warp) {
  const enum state state = warp[0].state;
  uint32_t votes = 0;
  for (int lane = 0; lane < LANES; lane++) {
    if (warp[lane].state != state) sim_abort("the lanes of a warp diverge where they must meet");
    votes |= (warp[lane].given & 1) << lane;
  }
  if (state == AT_MMA) multiply(warp);
  for (int lane = 0; lane < LANES; lane++) {
    warp[lane].taken = state == AT_BALLOT ? votes : warp[warp[lane].source].given;
    warp[lane].state = RUNNABLE;
  }
}

static unsigned in_order(unsigned index, unsigned count) {
  return sim.schedule == ADVERSE ? count - 1 - index : index;
}

static void run_warp(unsigned first) {
  for (bool meets = true; meets;) {
    meets = false;
    for (unsigned i = 0; i < LANES; i++) {
      const unsigned thread = first + in_order(i, LANES);
      if (fibers[thread].state == RUNNABLE) resume(thread);
      meets |= fibers[thread].state < AT_BARRIER;
    }
    if (meets) meet(&fibers[first]);
  }
}

static void run_block(unsigned threads) {
  for (unsigned waiting = threads; waiting > 0;) {
    for (unsigned thread = 0; thread < threads; thread++) fibers[thread].state = RUNNABLE;
    for (unsigned warp = 0; warp < threads / LANES; warp++)
      run_warp(LANES * in_order(warp, threads / LANES));
    waiting = 0;
    for (unsigned thread = 0; thread < threads; thread++)
      waiting += fibers[thread].state == AT_BARRIER;
    if (waiting > 0 && waiting < threads) sim_abort("only some threads of a block reach a barrier");
  }
  for (unsigned thread = 0; thread < threads; thread++)
    if (copies[thread].done < copies[thread].started)
      sim_abort("a block ends with copies under way");
}

/* Only the kernel with shared memory has threads that meet. The others need no fibers, which would
 * take most of their time. */
static void run_plain_block(unsigned threads) {
  for (unsigned i = 0; i < threads; i++) {
    sim_thread.x = in_order(i, threads);
    scheduler.kernel->run(scheduler.argument);
  }
}

void sim_run_grid(const struct sim_kernel *kernel, const void *argument, unsigned blocks,
                  unsigned threads, size_t shared_bytes) {
  if (threads == 0 || threads % LANES || threads > MOST_THREADS)
    sim_abort("a block of %u threads", threads);
  scheduler.kernel = kernel;
  scheduler.argument = argument;
  scheduler.shared = shared_bytes ? sim_new(shared_bytes) : NULL;
  sim_grid.x = blocks;
  for (unsigned block = 0; block < blocks; block++) {
    if (shared_bytes) memset(scheduler.shared, 0xff, shared_bytes);
    sim_block.x = in_order(block, blocks);
    (shared_bytes ? run_block : run_plain_block)(threads);
  }
  free(scheduler.shared);
}
