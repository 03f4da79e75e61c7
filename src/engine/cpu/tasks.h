/* Shares one step out among threads. A task is a rectangle of C, so each block has one owner. A
 * block's products are summed in the order of A's row however the tasks are cut, which makes
 * results independent of the number of threads. */
#ifndef SALVO_ENGINE_CPU_TASKS_H
#define SALVO_ENGINE_CPU_TASKS_H

#include "base/tuning.h"
#include "engine/cpu/strips.h"

struct tasks {
  const struct job *job;
  const struct strips *strips;
  int64_t slice;
  int64_t down, across, count; /* the parts of the rows, those of the strips, and their product */
};

/* Whether the step of this slice has any products at all. */
bool step_has_work(const struct job *job, int64_t slice);

/* Tasks span many strips, as each cut between rows makes another thread read the strip. */
struct tasks tasks_cut(const struct job *job, const struct strips *strips, int64_t slice);

/* An iterator over a task's row strips. */
struct task {
  const struct tasks *tasks;
  salvo_range rows;
  const struct strip *strip;
  int64_t number, row, first_col, next_col, end_col;
  salvo_range remaining[TASK_ROWS]; /* the result's blocks that are still to do, in each row */
};

void task_begin(struct task *task, const struct tasks *tasks, int64_t number);

/* Goes down one strip after the other, and skips the row strips in which the result has no blocks.
 * It leaves `has_value` and `origin` to the caller. Returns false at the end. */
bool task_next(struct task *task, struct row_strip *work);

/* Roughly the share of the step that lies before the task's next row strip. */
double task_position(const struct task *task);

#endif
