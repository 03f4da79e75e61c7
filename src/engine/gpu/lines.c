#include "engine/gpu/lines.h"

#include "base/tuning.h"
#include "device/launch.h"
#include "device/tables.h"
#include "device/transfer.h"

struct line_list local_lines(const struct extent *extent) {
  return (struct line_list){extent, extent->local_count,      extent->global, 1,
                            NULL,   extent->local_fingerprint};
}

struct line_list sliced_lines(const struct extent *extent, const struct workload *load) {
  const struct dimension *inner = &load->dimension[INNER];
  struct line_list lines = {extent,       inner->count,      inner->global,
                            load->slices, load->slice_first, extent->local_fingerprint};
  for (int64_t i = 0; i < inner->count; i++)
    lines.key = fingerprint_add(lines.key, inner->global[i]);
  for (int64_t i = 0; i <= load->slices; i++)
    lines.key = fingerprint_add(lines.key, load->slice_first[i]);
  return lines;
}

static struct line line_at(const struct line_list *lines, int64_t number) {
  const int32_t global = lines->global[number];
  return (struct line){lines->extent->first[global], lines->extent->size[global], global,
                       (int32_t)find_interval(lines->slice_first, lines->slices, number),
                       lines->extent->size_class[global]};
}

static salvo_status device_lines(struct device *device, const struct line_list *lines,
                                 struct acc_memory *memory) {
  struct table *table = device_find_table(device, lines->key);
  if (!table) {
    struct line *copy = host_alloc(device->host, LABEL_WORK, lines->count, SIZEOF(struct line));
    if (!copy) return SALVO_ERROR_MEMORY;
    for (int64_t i = 0; i < lines->count; i++) copy[i] = line_at(lines, i);
    const int64_t bytes = lines->count * SIZEOF(struct line);
    const salvo_status status = device_add_table(device, lines->key, bytes, &table);
    if (status == SALVO_SUCCESS)
      device_upload(device, LABEL_INDEX, region_memory(table->region), copy, bytes);
    host_free(device->host, copy);
    TRY(status);
  }
  *memory = region_memory(table->region);
  return SALVO_SUCCESS;
}

salvo_status device_axis_lines(struct device *device, const struct extent extent[AXES],
                               struct axis_lines *lines) {
  const struct line_list rows = local_lines(&extent[ROWS]), cols = local_lines(&extent[COLS]);
  TRY(device_lines(device, &rows, &lines->rows));
  return device_lines(device, &cols, &lines->cols);
}

/* ---- Tilings ---- */

static struct tiling_rule rule_for(const struct line_list *lines, struct tile_format format,
                                   int64_t large_edge) {
  return (struct tiling_rule){format, large_edge, extent_limit(lines->extent)};
}

static struct tiler count_tiling(const struct line_list *lines, struct tiling_rule rule,
                                 struct tiler tiler, salvo_range numbers) {
  for (int64_t i = numbers.begin; i < numbers.end; i++)
    tiler_add(&tiler, rule, line_at(lines, i), i, NULL, NULL);
  return tiler;
}

/* A tile's number is a multiple of a span's. */
static salvo_status check_size(struct tiler totals) {
  if (totals.parts < INT32_MAX / WIDEST_GROUP - END_SPANS) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_TOO_LARGE,
              "a dimension is cut into %" PRId64 " parts for a device's tiles", totals.parts);
}

static struct tiling_arrays arrays_in(struct acc_memory memory, struct tiler totals) {
  const struct acc_memory spans = acc_at(memory, totals.parts * SIZEOF(struct part));
  return (struct tiling_arrays){acc_at(spans, (totals.spans + END_SPANS) * SIZEOF(struct span)),
                                memory, spans};
}

/* Each line's place depends on all before it. So the host goes through them to count, and sends
 * only its state at a few of them. From each of those, a thread of the device writes the table. */
static salvo_status make_tiling(struct scratch *scratch, const struct line_list *lines,
                                struct tiling_rule rule, uint64_t key, struct table **table) {
  enum { MOST_STATES = 128, SHORTEST_RUN = 16 };
  const int64_t run = max64(ceil_div(lines->count, MOST_STATES), SHORTEST_RUN);
  const int64_t count = max64(ceil_div(lines->count, run), 1);
  struct tiler states[MOST_STATES + 1] = {{0}};
  for (int64_t i = 0; i < count; i++)
    states[i + 1] = count_tiling(lines, rule, states[i],
                                 (salvo_range){i * run, min64((i + 1) * run, lines->count)});
  const struct tiler totals = states[count];
  TRY(check_size(totals));
  struct acc_memory on_device;
  TRY(device_lines(scratch->device, lines, &on_device));
  const struct acc_memory starts = scratch_upload(scratch, states, count, SIZEOF(struct tiler));
  TRY(scratch->status);
  const int64_t bytes = arrays_in((struct acc_memory){0}, totals).first_part.offset +
                        (lines->count + 1) * SIZEOF(int32_t);
  TRY(device_add_table(scratch->device, key, bytes, table));
  (*table)->tiler = totals;
  LAUNCH(scratch->device, tile_lines, on_device, starts,
         arrays_in(region_memory((*table)->region), totals), count, run, lines->count, rule);
  return SALVO_SUCCESS;
}

salvo_status device_tiling(struct device *device, const struct line_list *lines,
                           struct tile_format format, int64_t large_edge, struct tiling *tiling) {
  const struct tiling_rule rule = rule_for(lines, format, large_edge);
  const uint64_t key = fingerprint_bytes(lines->key, &rule, sizeof rule);
  struct table *table = device_find_table(device, key);
  struct scratch scratch = {.device = device};
  const salvo_status status =
      table ? SALVO_SUCCESS : make_tiling(&scratch, lines, rule, key, &table);
  scratch_clear(&scratch);
  TRY(status);
  *tiling =
      (struct tiling){arrays_in(region_memory(table->region), table->tiler), table->tiler.spans,
                      table->tiler.most_held, lines->extent->largest > format.edge};
  return SALVO_SUCCESS;
}

salvo_status host_tiling(const struct line_list *lines, struct tile_format format,
                         struct scope *scope, struct host_tiling *tiling) {
  const struct tiling_rule rule = rule_for(lines, format, INT64_MAX);
  const struct tiler totals =
      count_tiling(lines, rule, (struct tiler){0}, (salvo_range){0, lines->count});
  TRY(check_size(totals));
  *tiling = (struct host_tiling){.first_part = SCOPE_NEW(scope, int32_t, lines->count + 1)};
  tiling->parts = SCOPE_NEW(scope, struct part, totals.parts);
  tiling->spans = SCOPE_ZEROED(scope, struct span, totals.spans + 1);
  TRY(scope->status);
  for (int64_t i = 0; i < lines->count; i++) {
    tiling->first_part[i] = (int32_t)tiling->totals.parts;
    tiler_add(&tiling->totals, rule, line_at(lines, i), i, tiling->parts, tiling->spans);
  }
  tiling->first_part[lines->count] = tiling->spans[totals.spans].first_part = (int32_t)totals.parts;
  return SALVO_SUCCESS;
}

double lines_per_span(const struct line_list *lines, struct tile_format format) {
  const struct tiling_rule rule = {format, INT64_MAX, {0, INT64_MAX}};
  const int64_t count = min64(lines->count, TILING_SAMPLES);
  const struct tiler totals = count_tiling(lines, rule, (struct tiler){0}, (salvo_range){0, count});
  return count > 0 ? (double)count / (double)totals.spans : 1;
}
