/* Where the values of a panel's blocks lie, for those who copy them. */
#ifndef SALVO_ENGINE_CPU_PANEL_READER_H
#define SALVO_ENGINE_CPU_PANEL_READER_H

#include "engine/cpu/job.h"

struct panel_reader {
  int side;
  int64_t slice, element;
  const struct panel *panel;
  salvo_scalar factor; /* by which the values are yet to be multiplied */
  /* Either `values` is at the offset `origin`, and all blocks have this form; or it is NULL, and
   * the sources lead into the homes. */
  const void *values;
  int64_t origin;
  int form;
  struct acc_memory homes[HOME_NOWHERE];
};

/* With `values` NULL, it reads the sources of a local panel. */
static inline struct panel_reader panel_reader_open(const struct job *job, int side, int64_t slice,
                                                    const void *values) {
  const struct problem *problem = job->problem;
  const bool lacks_alpha = side == SIDE_B && (!values || job->is_as_stored);
  struct panel_reader reader = {.side = side,
                                .slice = slice,
                                .element = type_bytes(problem->type),
                                .panel = &job->load->side[side].panels[slice],
                                .factor = lacks_alpha ? problem->alpha : salvo_real(1),
                                .values = values,
                                .form = (int)panel_form(problem, side)};
  for (enum home home = HOME_STORED; !values && home < HOME_NOWHERE; home++)
    reader.homes[home] = refs_memory(job->load->side[side].sources, home, NULL);
  return reader;
}

static inline const void *reader_values(const struct panel_reader *reader, int64_t block) {
  if (!reader->values)
    return host_address(reader->homes[reader->panel->sources[block].home],
                        reader->panel->sources[block].offset);
  return host_address(host_memory_at(reader->values),
                      (reader->panel->blocks[block].offset - reader->origin) * reader->element);
}

static inline int reader_form(const struct panel_reader *reader, int64_t block) {
  return reader->values ? reader->form : reader->panel->sources[block].tag;
}

#endif
