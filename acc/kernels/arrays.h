/* Work on plain arrays. */

DEVICE void fill(const struct fill_arguments *a, int64_t i) {
  a->to[i] = (int32_t)a->word;
}

DEVICE void copy(const struct copy_arguments *a, int64_t i) {
  a->to[i] = a->from[i];
}

DEVICE void scan_up(const struct scan_up_arguments *a, int64_t run) {
  struct prefix sum = {0, 0};
  for (int64_t i = run * SCAN_FAN_IN; i < min64((run + 1) * SCAN_FAN_IN, a->length); i++)
    sum.first += a->level[i].first, sum.second += a->level[i].second;
  a->next[run] = sum;
}

DEVICE void scan_down(const struct scan_down_arguments *a, int64_t run) {
  struct prefix sum = {0, 0};
  if (a->next) sum = a->next[run];
  for (int64_t i = run * SCAN_FAN_IN; i < min64((run + 1) * SCAN_FAN_IN, a->length); i++) {
    const struct prefix entry = a->level[i];
    a->level[i] = sum;
    sum.first += entry.first, sum.second += entry.second;
  }
}

DEVICE void draw(const struct draw_arguments *a, int64_t i) {
  a->to[i] = start_element(i, a->seed);
}

DEVICE void reduce_results(const struct reduce_results_arguments *a, int64_t node) {
  const struct reduction_result total = reduction_node(a->kind, a->results, a->length, node);
  a->nodes[node] = total;
  if (a->value) *a->value = reduction_value(a->kind, total);
}
