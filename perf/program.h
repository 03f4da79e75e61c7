/* What the benchmarks on salvo.h have in common. */
#ifndef SALVO_PERF_PROGRAM_H
#define SALVO_PERF_PROGRAM_H

#ifndef USE_MPI
#define USE_MPI 0
#endif

#include <salvo.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if USE_MPI
#include <mpi.h>
#endif

static inline void require(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "salvo: %s\n", salvo_error_message());
  exit(3);
}

/* On all ranks, in a program that is built for several. */
static inline salvo_context *open_context(void) {
  salvo_context *context = NULL;
#if USE_MPI
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  require(salvo_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), NULL, &context));
#else
  require(salvo_context_create(NULL, &context));
#endif
  return context;
}

static inline void close_context(salvo_context *context) {
  require(salvo_context_destroy(context));
#if USE_MPI
  MPI_Finalize();
#endif
}

/* In all of the context's multiplications so far. */
static inline double multiply_seconds(const salvo_context *context) {
  salvo_timer_stats timer = {.size = sizeof timer, .name = ""};
  for (int i = 0; strcmp(timer.name, "salvo_multiply") != 0; i++)
    require(salvo_context_get_timer(context, i, &timer));
  return timer.total_seconds;
}

#endif
