/* Streams are queues, and an event is a place in one. */
#include "base/timers.h"
#include "sim/internal.h"

#include <stdlib.h>
#include <string.h>

struct place {
  cudaStream_t stream; /* NULL for an event that was never recorded */
  int64_t operations;
};

struct operation {
  struct operation *next;
  struct place awaited;
  void (*run)(const void *data);
  _Alignas(16) char data[];
};

struct CUstream_st {
  cudaStream_t older;
  int device;
  struct operation *first, *last;
  int64_t queued, done;
};

struct CUevent_st {
  cudaEvent_t older;
  struct place place;
  bool is_timed;
  double seconds; /* on the host's clock, when its stream got there */
};

static cudaStream_t streams;
static cudaEvent_t events;

static struct operation *append(cudaStream_t stream, size_t bytes) {
  if (!stream) sim_abort("the default stream is used");
  if (stream->device != sim_current_device())
    sim_abort("a stream of device %d is used on device %d", stream->device, sim_current_device());
  struct operation *operation = sim_new(sizeof *operation + bytes);
  *(stream->first ? &stream->last->next : &stream->first) = operation;
  stream->last = operation;
  stream->queued++;
  return operation;
}

void sim_enqueue(cudaStream_t stream, void (*run)(const void *data), const void *data,
                 size_t bytes) {
  struct operation *operation = append(stream, bytes);
  operation->run = run;
  memcpy(operation->data, data, bytes);
}

static void run_until(struct place place) { // NOLINT(misc-no-recursion): no deeper than the streams
  cudaStream_t stream = place.stream;
  while (stream && stream->done < place.operations) {
    struct operation *operation = stream->first;
    run_until(operation->awaited);
    if (operation->run) operation->run(operation->data);
    stream->first = operation->next;
    stream->done++;
    free(operation);
  }
}

static struct place end_of(cudaStream_t stream) {
  return (struct place){stream, stream->queued};
}

static bool is_reached(struct place place) {
  return !place.stream || place.stream->done >= place.operations;
}

/* As far as they get without the awaited stream. */
static void run_others(cudaStream_t awaited) {
  for (bool has_advanced = true; has_advanced;) {
    has_advanced = false;
    for (cudaStream_t other = streams; other; other = other->older)
      for (; other != awaited && other->first && is_reached(other->first->awaited);
           has_advanced = true)
        run_until((struct place){other, other->done + 1});
  }
}

static void wait_for(struct place place) {
  if (!is_reached(place)) {
    sim_expose_memory(true);
    while (!is_reached(place)) {
      if (sim.schedule == ADVERSE) run_others(place.stream);
      run_until((struct place){place.stream, place.stream->done + 1});
    }
    sim_expose_memory(false);
  }
  sim_synchronised();
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
  (void)priority;
  if (flags != cudaStreamNonBlocking) sim_abort("a stream would wait for the host code's");
  sim_lock();
  if (sim_sticky_error != cudaSuccess) return sim_unlock(sim_sticky_error);
  if (sim_strikes(&sim.handles_to_refusal)) return sim_unlock(cudaErrorMemoryAllocation);
  cudaStream_t stream = sim_new(sizeof *stream);
  *stream = (struct CUstream_st){.older = streams, .device = sim_current_device()};
  *pStream = streams = stream;
  sim_counters.live_streams++;
  return sim_unlock(cudaSuccess);
}

/* All streams are emptied, so that nothing refers to this one any more. */
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (!stream || !streams) sim_abort("a stream that does not exist is destroyed");
  sim_lock();
  cudaStream_t *link = &streams;
  while (*link != stream) link = &(*link)->older;
  for (cudaStream_t any = streams; any; any = any->older) wait_for(end_of(any));
  for (cudaEvent_t event = events; event; event = event->older)
    if (event->place.stream == stream) event->place.stream = NULL;
  *link = stream->older;
  free(stream);
  sim_counters.live_streams--;
  return sim_unlock(cudaSuccess);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  sim_lock();
  wait_for(end_of(stream));
  return sim_unlock(cudaSuccess);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  (void)flags;
  sim_lock();
  if (sim_sticky_error == cudaSuccess) append(stream, 0)->awaited = event->place;
  return sim_unlock(cudaSuccess);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  sim_lock();
  if (sim_sticky_error != cudaSuccess) return sim_unlock(sim_sticky_error);
  if (sim_strikes(&sim.handles_to_refusal)) return sim_unlock(cudaErrorMemoryAllocation);
  cudaEvent_t created = sim_new(sizeof *created);
  created->older = events;
  created->is_timed = !(flags & cudaEventDisableTiming);
  *event = events = created;
  sim_counters.live_events++;
  return sim_unlock(cudaSuccess);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  sim_lock();
  if (event->is_timed) wait_for(event->place);
  cudaEvent_t *link = &events;
  while (*link != event) link = &(*link)->older;
  *link = event->older;
  free(event);
  sim_counters.live_events--;
  return sim_unlock(cudaSuccess);
}

static void stamp(const void *data) {
  (*(const cudaEvent_t *)data)->seconds = timer_now();
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
  sim_lock();
  if (sim_sticky_error == cudaSuccess &&
      (!start->is_timed || !end->is_timed || !is_reached(start->place) || !is_reached(end->place)))
    sim_abort("an event has no time");
  *ms = (float)(1e3 * (end->seconds - start->seconds));
  return sim_unlock(cudaSuccess);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  sim_lock();
  if (sim_sticky_error == cudaSuccess && event->is_timed)
    sim_enqueue(stream, stamp, &event, sizeof(cudaEvent_t));
  if (sim_sticky_error == cudaSuccess) event->place = end_of(stream);
  return sim_unlock(cudaSuccess);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  sim_lock();
  if (sim_sticky_error == cudaSuccess) wait_for(event->place);
  return sim_unlock(cudaSuccess);
}
