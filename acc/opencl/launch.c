#include "opencl/backend.h"

static cl_int set_arguments(cl_kernel kernel, const struct acc_words *words) {
  cl_int error = CL_SUCCESS;
  for (cl_uint i = 0; i < MOST_ARRAYS && error == CL_SUCCESS; i++)
    error = cl.SetKernelArg(kernel, i, sizeof(cl_mem), &words->handles[i]);
  if (error != CL_SUCCESS) return error;
  return cl.SetKernelArg(kernel, MOST_ARRAYS, sizeof words->words, words->words);
}

/* The last work-group is filled up with threads that find nothing to do. */
void opencl_launch(struct acc *acc, acc_stream *stream, const struct acc_launch *launch) {
  struct opencl *opencl = opencl_of(acc);
  const struct acc_words words = acc_words_of(launch);
  if (words.threads == 0 || acc_has_failed(acc)) return;
  const struct acc_program which = {launch->kernel >= FIRST_VALUE_KERNEL, launch->type};
  const struct built_kernel *kernel = &opencl_program(opencl, which)->kernels[launch->kernel];
  const size_t group = (size_t)kernel->group, all = (size_t)round_up(words.threads, kernel->group);
  struct command command = opencl_begin_command(opencl, stream);
  cl_int error = set_arguments(kernel->handle, &words);
  if (error == CL_SUCCESS)
    error = cl.EnqueueNDRangeKernel(opencl->queue, kernel->handle, 1, NULL, &all, &group,
                                    command.waits, command.wait_list, &command.done);
  opencl_end_command(opencl, stream, &command, error, "launch a kernel");
}
