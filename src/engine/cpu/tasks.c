#include "engine/cpu/tasks.h"

#include "base/threads.h"

#include <assert.h>

bool step_has_work(const struct job *job, int64_t slice) {
  return job->result->blocks > 0 && panel_block_count(&job->load->side[SIDE_A].panels[slice]) > 0 &&
         panel_block_count(&job->load->side[SIDE_B].panels[slice]) > 0;
}

struct tasks tasks_cut(const struct job *job, const struct strips *strips, int64_t slice) {
  const int64_t rows = job->load->dimension[ROWS].count;
  const int64_t wanted = job->threads > 1 ? job->threads * TASKS_PER_THREAD : 1;
  const int64_t least_down = ceil_div(rows, TASK_ROWS);
  const int64_t across = min64(strips->count, ceil_div(wanted, least_down));
  const int64_t down = min64(rows, max64(least_down, ceil_div(wanted, across)));
  return (struct tasks){job, strips, slice, down, across, down * across};
}

void task_begin(struct task *task, const struct tasks *tasks, int64_t number) {
  const struct job *job = tasks->job;
  const salvo_range rows =
      even_share(job->load->dimension[ROWS].count, tasks->down, number % tasks->down);
  const salvo_range strips = even_share(tasks->strips->count, tasks->across, number / tasks->down);
  assert(rows.begin < rows.end && rows.end - rows.begin <= TASK_ROWS);
  task->tasks = tasks;
  task->rows = rows;
  task->row = rows.end;
  task->number = number;
  task->first_col = task->next_col = tasks->strips->strips[strips.begin].first_col;
  task->end_col = tasks->strips->strips[strips.end - 1].end_col;
  const uint32_t *a_start = job->load->side[SIDE_A].panels[tasks->slice].row_start;
  for (int64_t row = rows.begin; row < rows.end; row++) {
    salvo_range blocks = storage_row(job->result, row);
    const bool has_products = a_start[row + 1] > a_start[row];
    blocks.begin = has_products ? storage_seek(job->result, blocks, task->next_col) : blocks.end;
    task->remaining[row - rows.begin] = blocks;
  }
}

bool task_next(struct task *task, struct row_strip *work) {
  const struct storage *result = task->tasks->job->result;
  const struct strips *strips = task->tasks->strips;
  for (;;) {
    if (task->row == task->rows.end) {
      /* `next_col` is the lowest column that any row has left. */
      if (task->next_col >= task->end_col) return false;
      task->strip = &strips->strips[strips->strip_of_col[task->next_col]];
      task->next_col = task->end_col;
      task->row = task->rows.begin;
    }
    const int64_t row = task->row++;
    salvo_range *remaining = &task->remaining[row - task->rows.begin];
    const salvo_range blocks = {remaining->begin,
                                storage_seek(result, *remaining, task->strip->end_col)};
    remaining->begin = blocks.end;
    if (blocks.end < remaining->end)
      task->next_col = min64(task->next_col, result->col[blocks.end]);
    if (blocks.begin == blocks.end) continue;
    *work = (struct row_strip){.slice = task->tasks->slice,
                               .row = row,
                               .strips = strips,
                               .strip = task->strip,
                               .blocks = blocks};
    return true;
  }
}

double task_position(const struct task *task) {
  const struct strip *strip = task->strip;
  const double down =
      (double)(task->row - task->rows.begin) / (double)(task->rows.end - task->rows.begin);
  const double cols = (double)(strip->first_col - task->first_col) +
                      down * (double)(strip->end_col - strip->first_col);
  return ((double)task->number + cols / (double)(task->end_col - task->first_col)) /
         (double)task->tasks->count;
}
