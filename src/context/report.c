/* The report's text. docs/report.md explains it. */
#include "base/tuning.h"
#include "context/summary.h"
#include "text/output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { RULE_LENGTH = 79, TITLE_COLUMN = 35, SHAPES_SHOWN = 27 };

static const char *const pool_names[MEMORY_SPACES] = {"host", "pinned", "device"};

static void rule(FILE *out) {
  fputc(' ', out);
  for (int i = 0; i < RULE_LENGTH; i++) fputc('-', out);
  fputc('\n', out);
}

static void banner(FILE *out, const char *title) {
  fputc('\n', out);
  rule(out);
  for (int line = 0; line < 3; line++)
    fprintf(out, " -%*s%-*s-\n", TITLE_COLUMN - 3, "", RULE_LENGTH + 1 - TITLE_COLUMN,
            line == 1 ? title : "");
  rule(out);
}

static void count_row(FILE *out, const char *label, double value) {
  fprintf(out, " %-44s %24.0f\n", label, value);
}

static void share_row(FILE *out, const char *label, double value, double total) {
  fprintf(out, " %-44s %24.0f %8.1f%%\n", label, value, total > 0 ? 100 * value / total : 0);
}

static double shape_flop(const struct shape *shape) {
  return 2.0 * shape->m * shape->n * shape->k * (double)shape->products;
}

static int by_descending_flop(const void *a, const void *b) {
  return (shape_flop(a) < shape_flop(b)) - (shape_flop(a) > shape_flop(b));
}

static void print_flops(FILE *out, struct summary *summary) {
  const double total = summary->sum.flop;
  struct shape_table *table = &summary->shapes;
  qsort(table->shapes, (size_t)table->count, sizeof table->shapes[0], by_descending_flop);
  char label[64];
  double rest = total;
  for (int64_t i = 0; i < min64(table->count, SHAPES_SHOWN); i++) {
    const struct shape *shape = &table->shapes[i];
    snprintf(label, sizeof label, "flops %5d x %5d x %5d", shape->m, shape->n, shape->k);
    share_row(out, label, shape_flop(shape), total);
    rest -= shape_flop(shape);
  }
  if (rest > 1e-12 * total) share_row(out, "flops other shapes", rest, total);
  for (int provider = 0; provider < PROVIDERS; provider++) {
    if (summary->sum.provider_flop[provider] == 0) continue;
    snprintf(label, sizeof label, "flops by %s", provider_name(provider));
    share_row(out, label, summary->sum.provider_flop[provider], total);
  }
  share_row(out, "flops in double precision", total - summary->sum.single_flop, total);
  share_row(out, "flops in single precision", summary->sum.single_flop, total);
  count_row(out, "flops total", total);
  share_row(out, "flops max/rank", summary->max.flop, total);
}

static void seconds_row(FILE *out, const char *label, double seconds, double total) {
  fprintf(out, " %-44s %24.6f %8.1f%%\n", label, seconds, total > 0 ? 100 * seconds / total : 0);
}

/* The host's parts are self times, so a wait within a transfer counts only as a wait. */
static void print_device_times(FILE *out, const struct figures *sum) {
  static const enum timer allocators[] = {TIMER_HOST_ALLOC,  TIMER_HOST_FREE,    TIMER_PINNED_ALLOC,
                                          TIMER_PINNED_FREE, TIMER_DEVICE_ALLOC, TIMER_DEVICE_FREE};
  const struct timer_figures *timers = sum->timers;
  const double total = timers[TIMER_MULTIPLY].total_seconds;
  const double transferring =
      timers[TIMER_UPLOAD].self_in_multiplications + timers[TIMER_DOWNLOAD].self_in_multiplications;
  double allocating = 0;
  for (int i = 0; i < COUNT_OF(allocators); i++)
    allocating += timers[allocators[i]].self_in_multiplications;
  seconds_row(out, "seconds in multiplications", total, total);
  seconds_row(out, "  kernels, by the device's clock", sum->kernel_seconds, total);
  seconds_row(out, "  transfers", transferring, total);
  seconds_row(out, "  waits for the device", timers[TIMER_DEVICE_WAIT].self_in_multiplications,
              total);
  seconds_row(out, "  allocation", allocating, total);
  count_row(out, "# waits for the device", sum->device_waits);
}

static void print_back_ends(FILE *out, const struct summary *summary) {
  const struct figures *sum = &summary->sum;
  if (sum->has_device > 0) {
    count_row(out, "bytes to device", sum->bus_bytes[TO_DEVICE]);
    share_row(out, "  matrix values", sum->bus_value_bytes[TO_DEVICE], sum->bus_bytes[TO_DEVICE]);
    count_row(out, "bytes from device", sum->bus_bytes[FROM_DEVICE]);
    share_row(out, "  matrix values", sum->bus_value_bytes[FROM_DEVICE],
              sum->bus_bytes[FROM_DEVICE]);
    print_device_times(out, sum);
    count_row(out, "# multiplications streamed max/rank", summary->max.streamed);
    count_row(out, "# matrices evicted max/rank", summary->max.evictions);
    count_row(out, "# ranks max/device", summary->max.sharers);
    count_row(out, "# ranks with GPU-aware MPI", sum->feeds_mpi);
    fprintf(out, " Back end on %.0f of %d ranks: %s (%s, %s allocator)\n", sum->uses_device,
            summary->ranks, summary->device.backend, summary->device.name,
            summary->device.allocator);
  }
  if (sum->uses_device < summary->ranks)
    fprintf(out, " Back end on %.0f of %d ranks: cpu, as %s\n", summary->ranks - sum->uses_device,
            summary->ranks, summary->why_cpu);
}

static void print_statistics(FILE *out, struct summary *summary) {
  banner(out, "SALVO STATISTICS");
  fprintf(out, " %-44s %24s %9s\n", "COUNTER", "TOTAL", "SHARE");
  print_flops(out, summary);
  count_row(out, "matmuls total", summary->sum.products);
  count_row(out, "# multiplications", summary->max.multiplies);
  count_row(out, "# by schedule cannon", summary->max.multiplies - summary->max.reductions);
  count_row(out, "# by schedule reduce", summary->max.reductions);
  count_row(out, "# ranks", summary->ranks);
  count_row(out, "# threads max/rank", summary->max.threads);
  count_row(out, "MPI messages sent", summary->sum.messages_sent);
  count_row(out, "MPI bytes sent", summary->sum.bytes_sent);
  count_row(out, "MPI bytes in all calls", summary->sum.all_bytes_sent);
  print_back_ends(out, summary);
  if (summary->sum.is_short_of_cores > 0)
    fprintf(out,
            " Hint: %.0f of %d ranks have more threads than cores to run them on. Lower\n"
            " OMP_NUM_THREADS, or widen the binding (Open MPI: --bind-to none).\n",
            summary->sum.is_short_of_cores, summary->ranks);
  rule(out);
}

static void memory_row(FILE *out, int indent, const char *label, int decimals, double value) {
  fprintf(out, " %*s%-*s %24.*f\n", indent, "", 54 - indent, label, decimals, value);
}

static void print_pool(FILE *out, const char *name, const struct pool_figures *sum,
                       const struct pool_figures *max) {
  const double mib = (double)MIB;
  fprintf(out, " %s pool\n", name);
  memory_row(out, 2, "requests", 0, max->requests);
  memory_row(out, 2, "served without the system, all ranks (%)", 1,
             sum->requests > 0 ? 100 * (1 - sum->system_allocations / sum->requests) : 100);
  memory_row(out, 2, "system allocations", 0, max->system_allocations);
  memory_row(out, 2, "system frees", 0, max->system_frees);
  memory_row(out, 2, "seconds in those calls", 3, max->system_seconds);
  memory_row(out, 2, "last multiplication that made it grow", 0, max->last_growth);
  memory_row(out, 2, "peak reserved (MiB)", 1, max->peak_reserved / mib);
  memory_row(out, 2, "peak in use (MiB)", 1, max->peak_used / mib);
  for (int label = 0; label < LABEL_COUNT; label++)
    if (max->label_peaks[label] > 0)
      memory_row(out, 4, label_name((enum label)label), 1, max->label_peaks[label] / mib);
}

/* What would most lower the cost of allocating in that space. */
static const char *remedy(const struct summary *summary, int space) {
  if (space == SALVO_MEMORY_PINNED) return "lower SALVO_PINNED_LIMIT, or reserve ahead";
  if (space == SALVO_MEMORY_DEVICE && strcmp(summary->device.allocator, "pool") != 0)
    return "set SALVO_DEVICE_ALLOCATOR=pool";
  if (space == SALVO_MEMORY_DEVICE && summary->max.streamed + summary->max.evictions > 0 &&
      summary->max.pools[space].peak_reserved > summary->max.device_limit / 2)
    return "raise SALVO_DEVICE_LIMIT";
  return "raise SALVO_RESIZE_FACTOR, or reserve ahead";
}

static void print_allocation_share(FILE *out, const struct summary *summary) {
  const struct pool_figures *pools = summary->sum.pools;
  const double multiplying = summary->sum.timers[TIMER_MULTIPLY].total_seconds;
  double allocating = 0;
  int dearest = 0;
  for (int space = 0; space < MEMORY_SPACES; space++) {
    allocating += pools[space].seconds_in_multiplications;
    if (pools[space].seconds_in_multiplications > pools[dearest].seconds_in_multiplications)
      dearest = space;
  }
  const double percent = multiplying > 0 ? 100 * allocating / multiplying : 0;
  memory_row(out, 0, "allocation's share of multiply time, all ranks (%)", 1, percent);
  if (percent > ALLOCATION_HINT_PERCENT)
    fprintf(out, " Hint: %s allocation is costly; %s.\n", pool_names[dearest],
            remedy(summary, dearest));
}

static void print_memory(FILE *out, const struct summary *summary) {
  banner(out, "SALVO MEMORY");
  fprintf(out, " %-54s %24s\n", "COUNTER", "MAXIMUM/RANK");
  for (int space = 0; space < (summary->sum.has_device > 0 ? MEMORY_SPACES : 1); space++)
    print_pool(out, pool_names[space], &summary->sum.pools[space], &summary->max.pools[space]);
  if (summary->sum.has_device > 0)
    memory_row(out, 2, "limit (MiB)", 1, summary->max.device_limit / (double)MIB);
  print_allocation_share(out, summary);
  memory_row(out, 0, "peak resident size of the process (MiB)", 1,
             summary->max.peak_resident / (double)MIB);
  memory_row(out, 0, "held by timers and counters (bytes)", 0, summary->max.profiler_bytes);
  rule(out);
}

/* Scripts parse this table: seven fields a row, no blank lines, and a closing rule. */
static void print_timing(FILE *out, const struct summary *summary) {
  const struct timer_figures *sum = summary->sum.timers, *max = summary->max.timers;
  int order[TIMER_COUNT];
  for (int i = 0; i < TIMER_COUNT; i++) {
    int place = i;
    for (; place > 0 && max[order[place - 1]].total_seconds < max[i].total_seconds; place--)
      order[place] = order[place - 1];
    order[place] = i;
  }
  const double longest = max[order[0]].total_seconds;
  const int decimals = 3 - (longest >= 1e4) - (longest >= 1e5) - (longest >= 1e6);

  banner(out, "T I M I N G");
  fprintf(out, " %-30s %7s %4s %17s %17s\n", "SUBROUTINE", "CALLS", "ASD", "SELF TIME",
          "TOTAL TIME");
  fprintf(out, " %-30s %7s %4s %8s %8s %8s %8s\n", "", "MAXIMUM", "", "AVERAGE", "MAXIMUM",
          "AVERAGE", "MAXIMUM");
  for (int row = 0; row < TIMER_COUNT; row++) {
    const int i = order[row];
    if (max[i].calls == 0) continue;
    fprintf(out, " %-30s %7.0f %4.1f %8.*f %8.*f %8.*f %8.*f\n", timer_name((enum timer)i),
            max[i].calls, sum[i].depth_sum / sum[i].calls, decimals,
            sum[i].self_seconds / summary->ranks, decimals, max[i].self_seconds, decimals,
            sum[i].total_seconds / summary->ranks, decimals, max[i].total_seconds);
  }
  rule(out);
}

static salvo_status write_report(struct summary *summary, const char *destination) {
  FILE *standard = strcasecmp(destination, "stdout") == 0   ? stdout
                   : strcasecmp(destination, "stderr") == 0 ? stderr
                                                            : NULL;
  struct output output = {0};
  const char *problem = standard ? NULL : output_open(&output, destination);
  if (problem)
    return FAIL(SALVO_ERROR_FILE, "%s: cannot write the report: %s", destination, problem);
  FILE *out = standard ? standard : output.file;
  print_statistics(out, summary);
  print_memory(out, summary);
  print_timing(out, summary);
  if (!standard)
    problem = output_close(&output, true);
  else if (fflush(out) != 0 || ferror(out))
    problem = strerror(errno);
  if (problem) return FAIL(SALVO_ERROR_IO, "%s: cannot write the report: %s", destination, problem);
  return SALVO_SUCCESS;
}

salvo_status salvo_context_report(salvo_context *context, const char *destination) {
  REQUIRE_POINTER(context);
  REQUIRE_ON_ALL_RANKS(&context->comm, destination);
  TRY(comm_begin_call(&context->comm, SALVO_SUCCESS, &(struct call){.name = __func__}));
  /* Launchers often pass the environment to some ranks only, so rank 0 decides. */
  struct comm *comm = &context->comm;
  bool wanted = strcasecmp(destination, "off") != 0;
  TRY(comm_broadcast(comm, &wanted, sizeof wanted, 0));
  if (!wanted) return SALVO_SUCCESS;
  struct summary summary;
  salvo_status status = summarise(context, &summary);
  if (status == SALVO_SUCCESS && comm->rank == 0) status = write_report(&summary, destination);
  return comm_agree(comm, status);
}
