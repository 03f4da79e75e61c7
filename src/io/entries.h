/* A file's entries, of which each rank keeps a share. The ranks each parse their own part of a
 * binary file. Text, and what only rank 0 can read, is parsed there and dealt round in batches.
 * Keeping the entries lets a file be read once, although its dimensions are known only at its end.
 */
#ifndef SALVO_IO_ENTRIES_H
#define SALVO_IO_ENTRIES_H

#include "io/batch.h"
#include "io/mail.h"

struct entries {
  salvo_context *context;
  struct scope scope;
  struct file_description description;
  struct batch *first, *last; /* those kept here */
};

/* Collective. `parser` has its input open on rank 0, and is NULL elsewhere. Release the entries
 * also after a failure. */
salvo_status entries_load(struct entries *entries, salvo_context *context, struct parser *parser,
                          const char *path);
void entries_release(struct entries *entries);

/* Collective. Shows each entry on the rank that keeps it. */
salvo_status entries_visit(const struct entries *entries, entry_visitor visit, void *state);

/* Returns how many different ranks need the entry. */
typedef int (*entry_addresser)(const struct entry *entry, void *state, int ranks[2]);

/* Collective. Shows each entry on the ranks that need it; those of a text in the file's order. */
salvo_status entries_deliver(const struct entries *entries, entry_addresser address,
                             entry_visitor visit, void *state);

#endif
