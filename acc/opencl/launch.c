#include "opencl/backend.h"

enum { MOST_MEMORIES = 5, MOST_NUMBERS = 4 };

/* Each kernel takes memories, and then numbers of eight bytes. */
struct arguments {
  int memory_count, number_count;
  struct acc_memory memories[MOST_MEMORIES];
  union {
    int64_t integer;
    double real;
  } numbers[MOST_NUMBERS];
};

static cl_int set_arguments(cl_kernel kernel, const struct arguments *arguments) {
  cl_int error = CL_SUCCESS;
  cl_uint index = 0;
  for (int i = 0; i < arguments->memory_count && error == CL_SUCCESS; i++) {
    const struct acc_memory *memory = &arguments->memories[i];
    error = cl.SetKernelArg(kernel, index++, sizeof memory->handle, &memory->handle);
    if (error == CL_SUCCESS)
      error = cl.SetKernelArg(kernel, index++, sizeof memory->offset, &memory->offset);
  }
  for (int i = 0; i < arguments->number_count && error == CL_SUCCESS; i++)
    error = cl.SetKernelArg(kernel, index++, sizeof arguments->numbers[i], &arguments->numbers[i]);
  return error;
}

/* The last work-group is filled up with threads that find nothing to do. */
static void launch(struct opencl *opencl, acc_stream *stream, const struct kernel *kernel,
                   int64_t threads, const struct arguments *arguments) {
  if (threads == 0 || acc_has_failed(&opencl->acc)) return;
  const size_t group = (size_t)kernel->group, all = (size_t)round_up(threads, kernel->group);
  struct command command = opencl_begin_command(opencl, stream);
  cl_int error = set_arguments(kernel->handle, arguments);
  if (error == CL_SUCCESS)
    error = cl.EnqueueNDRangeKernel(opencl->queue, kernel->handle, 1, NULL, &all, &group,
                                    command.waits, command.wait_list, &command.done);
  opencl_end_command(opencl, stream, &command, error, "launch a kernel");
}

static int64_t most_patches(const struct opencl *opencl, const struct acc_tiles *blocks) {
  const int64_t edge = opencl->squad_edge * SUMS_EDGE;
  int64_t most = 1;
  for (const struct tile *block = blocks->host_tiles; block < blocks->host_tiles + blocks->count;
       block++)
    most = max64(most, ceil_div(block->m, edge) * ceil_div(block->n, edge));
  return most;
}

static struct arguments tile_arguments(const struct acc_tiles *tiles, int64_t first,
                                       int64_t number) {
  return (struct arguments){.memory_count = 5,
                            .number_count = 1,
                            .memories = {acc_at(tiles->tiles, first * SIZEOF(struct tile)),
                                         tiles->products, tiles->panel[SIDE_A],
                                         tiles->panel[SIDE_B], tiles->c},
                            .numbers = {{number}}};
}

/* Many GPUs count a launch's threads in 32 bits. */
static void run_large(struct opencl *opencl, acc_stream *stream, const struct acc_tiles *blocks) {
  const struct kernel *kernel = &opencl->programs[blocks->type][FAMILY_LARGE].kernels[KERNEL_LARGE];
  const int64_t patches = most_patches(opencl, blocks), threads_each = patches * kernel->group;
  const int64_t step = max64(INT32_MAX / threads_each, 1);
  for (int64_t first = 0; first < blocks->count; first += step) {
    const struct arguments arguments = tile_arguments(blocks, first, patches);
    launch(opencl, stream, kernel, min64(step, blocks->count - first) * threads_each, &arguments);
  }
}

void opencl_run_tiles(struct acc *acc, acc_stream *stream, const struct acc_tiles *tiles) {
  struct opencl *opencl = opencl_of(acc);
  if (tiles->family == FAMILY_LARGE) {
    run_large(opencl, stream, tiles);
    return;
  }
  const int size = tiles->row_fragments - 1 + (tiles->col_fragments - 1) * MOST_ROW_FRAGMENTS;
  const struct arguments arguments = tile_arguments(tiles, 0, tiles->count);
  launch(opencl, stream, &opencl->programs[tiles->type][FAMILY_FMA].kernels[size],
         tiles->count * WARP, &arguments);
}

void opencl_run_axpys(struct acc *acc, acc_stream *stream, const struct acc_axpys *axpys) {
  struct opencl *opencl = opencl_of(acc);
  const struct arguments arguments = {
      .memory_count = 3,
      .number_count = 4,
      .memories = {axpys->axpys, axpys->to, axpys->from},
      .numbers = {
          {axpys->count}, {axpys->team}, {.real = axpys->scale.re}, {.real = axpys->scale.im}}};
  launch(opencl, stream, &opencl->programs[axpys->type][FAMILY_FMA].kernels[KERNEL_AXPYS],
         axpys->count * axpys->team, &arguments);
}

void opencl_run_reductions(struct acc *acc, acc_stream *stream,
                           const struct acc_reductions *reductions) {
  struct opencl *opencl = opencl_of(acc);
  const struct arguments arguments = {
      .memory_count = 4,
      .number_count = 2,
      .memories = {reductions->reductions, reductions->results, reductions->x, reductions->y},
      .numbers = {{reductions->count}, {reductions->kind}}};
  launch(opencl, stream, &opencl->programs[reductions->type][FAMILY_FMA].kernels[KERNEL_REDUCTIONS],
         reductions->count * REDUCTION_CHAINS, &arguments);
}
