/* The file that --json writes. All ranks build it, as its figures are reductions; rank 0 saves it.
 * Every key and string is one of salvo's own plain words, so nothing needs escaping. */
#include "run.h"
#include "world.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct json {
  char text[1 << 15]; /* several times what the fixed tables can fill */
  size_t length;
  int depth;
  bool is_first;
};

PRINTF_LIKE(2) static void append(struct json *json, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(json->text + json->length, sizeof json->text - json->length, format, arguments);
  va_end(arguments);
  json->length += strlen(json->text + json->length);
}

static void add_key(struct json *json, const char *key) {
  append(json, "%s\n%*s\"%s\": ", json->is_first ? "" : ",", 2 * json->depth, "", key);
  json->is_first = false;
}

static void open_object(struct json *json, const char *key) {
  if (key) add_key(json, key);
  append(json, "{");
  json->depth++;
  json->is_first = true;
}

static void close_object(struct json *json) {
  append(json, "\n%*s}", 2 * --json->depth, "");
  json->is_first = false;
}

static void add_string(struct json *json, const char *key, const char *value) {
  add_key(json, key);
  append(json, "\"%s\"", value);
}

/* JSON has no NaN or infinity. */
static void add_number(struct json *json, const char *key, double value) {
  add_key(json, key);
  if (isfinite(value))
    append(json, "%.17g", value);
  else
    append(json, "null");
}

static void add_max(struct json *json, const char *key, double value) {
  world_max(&value, 1);
  add_number(json, key, value);
}

static void add_sum(struct json *json, const char *key, double value) {
  world_sum(&value, 1);
  add_number(json, key, value);
}

static void add_timers(struct json *json, const salvo_context *context, int count) {
  open_object(json, "timers");
  for (int i = 0; i < count; i++) {
    salvo_timer_stats timer = {.size = sizeof timer};
    salvo_context_get_timer(context, i, &timer);
    open_object(json, timer.name);
    add_max(json, "calls", (double)timer.calls);
    add_max(json, "self_seconds", timer.self_seconds);
    add_max(json, "total_seconds", timer.total_seconds);
    close_object(json);
  }
  close_object(json);
}

static void add_providers(struct json *json, const salvo_context *context, int count) {
  open_object(json, "flop_by_provider");
  for (int i = 0; i < count; i++) {
    salvo_provider_stats provider = {.size = sizeof provider};
    salvo_context_get_provider(context, i, &provider);
    add_sum(json, provider.name, provider.flop);
  }
  close_object(json);
}

static void add_memory(struct json *json, const salvo_context *context) {
  static const char *const names[] = {[SALVO_MEMORY_HOST] = "host",
                                      [SALVO_MEMORY_PINNED] = "pinned",
                                      [SALVO_MEMORY_DEVICE] = "device"};
  open_object(json, "memory");
  for (int space = SALVO_MEMORY_HOST; space <= SALVO_MEMORY_DEVICE; space++) {
    salvo_memory_stats memory = {.size = sizeof memory};
    salvo_context_get_memory(context, (salvo_memory_space)space, &memory);
    open_object(json, names[space]);
    add_max(json, "peak_used", (double)memory.peak_used);
    add_max(json, "peak_reserved", (double)memory.peak_reserved);
    add_max(json, "requests", (double)memory.requests);
    add_max(json, "system_allocations", (double)memory.system_allocations);
    add_max(json, "system_seconds", memory.system_seconds);
    add_max(json, "last_growth", (double)memory.last_growth);
    close_object(json);
  }
  close_object(json);
}

static void add_elements(struct json *json, const char *key, const salvo_matrix *matrix) {
  add_sum(json, key, matrix ? (double)inspect(matrix).info.local_elements : 0);
}

static void add_grid(struct json *json, const salvo_matrix *matrix) {
  salvo_grid_info grid = {.size = sizeof grid};
  salvo_grid_get_info(inspect(matrix).layout.grid, &grid);
  add_number(json, "grid_rows", grid.rows);
  add_number(json, "grid_cols", grid.cols);
}

static void add_run(struct json *json, const struct run *run) {
  salvo_counters counters = {.size = sizeof counters};
  salvo_context_get_counters(run->context, &counters);
  add_number(json, "flop", (double)run->flop);
  add_number(json, "gflops", run->seconds > 0 ? 1e-9 * (double)run->flop / run->seconds : 0);
  add_number(json, "seconds", run->seconds);
  add_string(json, "version", salvo_version());
  add_string(json, "backend", counters.backend);
  add_number(json, "ranks", salvo_context_ranks(run->context));
  if (run->a) add_grid(json, run->a);
  add_number(json, "multiplies", (double)counters.multiplies);
  open_object(json, "multiplies_by_schedule");
  add_number(json, "cannon", (double)(counters.multiplies - counters.reductions));
  add_number(json, "reduce", (double)counters.reductions);
  close_object(json);
  add_max(json, "flop_max_rank", counters.flop);
  add_elements(json, "elements_a", run->a);
  add_elements(json, "elements_b", run->b);
  add_sum(json, "bytes_sent", (double)counters.bytes_sent);
  add_sum(json, "messages_sent", (double)counters.messages_sent);
  add_sum(json, "all_bytes_sent", (double)counters.all_bytes_sent);
  add_sum(json, "bytes_to_device", (double)counters.bytes_to_device);
  add_sum(json, "bytes_from_device", (double)counters.bytes_from_device);
  add_sum(json, "value_bytes_to_device", (double)counters.value_bytes_to_device);
  add_sum(json, "value_bytes_from_device", (double)counters.value_bytes_from_device);
  add_sum(json, "device_waits", (double)counters.device_waits);
  add_max(json, "kernel_seconds", counters.kernel_seconds);
  add_max(json, "profiler_bytes", (double)counters.profiler_bytes);
  open_object(json, "flop_by_precision");
  add_sum(json, "double", counters.flop - counters.single_flop);
  add_sum(json, "single", counters.single_flop);
  close_object(json);
  add_providers(json, run->context, counters.providers);
  add_memory(json, run->context);
  add_timers(json, run->context, counters.timers);
}

enum outcome write_json(const struct run *run, const struct result *results, int count) {
  const char *path = run->arguments.json;
  if (!path) return SUCCEEDED;
  struct json json = {0};
  open_object(&json, NULL);
  for (int i = 0; i < count; i++) add_number(&json, results[i].key, results[i].value);
  add_run(&json, run);
  close_object(&json);
  append(&json, "\n");
  return save_file(path, json.text, strlen(json.text));
}
