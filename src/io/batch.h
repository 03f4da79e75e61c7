/* Entries as they are kept until the matrix exists. Files list them mostly in order, so a batch
 * holds their positions as arithmetic progressions, and takes little more memory than the values.
 */
#ifndef SALVO_IO_BATCH_H
#define SALVO_IO_BATCH_H

#include "io/parser.h"

enum { BATCH_ENTRIES = 1 << 13 };

/* All of a batch but `next` can be sent as bytes. */
struct batch {
  struct batch *next;
  int64_t first; /* the number of its first entry in the file */
  int32_t count, runs, parts;
  double values[]; /* `parts` for each entry. The runs follow. */
};

/* Takes up to BATCH_ENTRIES from the parser, and notes them in its description. The batch needs
 * batch_most_bytes(). */
salvo_status batch_parse(struct batch *batch, struct parser *parser);

int64_t batch_most_bytes(void);
int64_t batch_bytes(const struct batch *batch);

typedef salvo_status (*entry_visitor)(const struct entry *entry, void *state);
salvo_status batch_visit(const struct batch *batch, entry_visitor visit, void *state);

#endif
