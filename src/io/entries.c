#include "io/entries.h"

#include "io/source.h"

static void append(struct entries *entries, struct batch *batch) {
  batch->next = NULL;
  *(entries->last ? &entries->last->next : &entries->first) = batch;
  entries->last = batch;
}

static salvo_status keep(struct entries *entries, const struct batch *batch) {
  struct batch *copy = scope_alloc(&entries->scope, batch_bytes(batch), 1);
  TRY(entries->scope.status);
  copy_bytes(copy, batch, batch_bytes(batch));
  append(entries, copy);
  return SALVO_SUCCESS;
}

/* Collective. Rank 0, which has the batch, hands it to another rank. */
static salvo_status hand_over(struct entries *entries, const struct batch *batch, int64_t bytes,
                              int keeper) {
  struct comm *comm = &entries->context->comm;
  struct batch *copy = keeper == comm->rank ? scope_alloc(&entries->scope, bytes, 1) : NULL;
  TRY(comm_agree(comm, entries->scope.status));
  if (batch) comm_send(comm, keeper, batch, bytes);
  if (copy) comm_receive(comm, 0, copy, bytes);
  TRY(comm_agree(comm, comm_wait(comm)));
  if (copy) append(entries, copy);
  return SALVO_SUCCESS;
}

/* Batch b goes to rank b mod ranks. `parser` is NULL except on rank 0. */
static salvo_status deal_batches(struct entries *entries, struct parser *parser,
                                 struct scope *scope) {
  enum { BYTES, IS_DONE, SIZES };
  struct comm *comm = &entries->context->comm;
  struct batch *batch = parser ? scope_alloc(scope, batch_most_bytes(), 1) : NULL;
  int64_t news[SIZES] = {0};
  for (int keeper = 0; !news[IS_DONE]; keeper = (keeper + 1) % comm->size) {
    salvo_status status = batch ? batch_parse(batch, parser) : scope->status;
    if (status == SALVO_SUCCESS) status = poller_ask(&entries->context->poller);
    if (batch && status == SALVO_SUCCESS && keeper == 0) status = keep(entries, batch);
    news[BYTES] = batch ? batch_bytes(batch) : 0;
    news[IS_DONE] = parser && parser->done;
    TRY(keeping_failure(comm_agree_on_largest(comm, status, news, SIZES), status));
    if (keeper != 0) TRY(hand_over(entries, batch, news[BYTES], keeper));
  }
  if (parser) {
    entries->description = parser->description;
    entries->description.entries = parser->entries;
  }
  return comm_broadcast(comm, &entries->description, sizeof entries->description, 0);
}

/* The bytes of a shared file that this rank has still to parse. */
struct unparsed {
  struct source *source;
  salvo_range bytes;
};

static salvo_status supply(void *state, char *data, int64_t *bytes) {
  struct unparsed *part = state;
  *bytes = min64(*bytes, part->bytes.end - part->bytes.begin);
  part->bytes.begin += *bytes;
  return source_read(part->source, SALVO_SUCCESS, part->bytes.begin - *bytes, data, *bytes);
}

/* Local. The description is then that of this rank's records. */
static salvo_status parse_part(struct entries *entries, struct source *source, int64_t record_bytes,
                               struct scope *scope) {
  const salvo_range records =
      own_share(&entries->context->comm, ceil_div(source->bytes, record_bytes));
  struct unparsed part = {source,
                          {min64(records.begin * record_bytes, source->bytes),
                           min64(records.end * record_bytes, source->bytes)}};
  struct parser *parser = SCOPE_ZEROED(scope, struct parser, 1);
  struct batch *batch = scope_alloc(scope, batch_most_bytes(), 1);
  TRY(scope->status);
  input_open_supplied(&parser->input, source->path, set_message, supply, &part);
  csr_begin_records(parser, record_bytes);
  parser->entries = records.begin;
  while (!parser->done) {
    TRY(batch_parse(batch, parser));
    TRY(keep(entries, batch));
  }
  entries->description = parser->description;
  entries->description.entries = parser->entries - records.begin;
  return SALVO_SUCCESS;
}

/* Collective. Turns the description of each rank's part of a .csr file into that of the whole. */
static salvo_status join_descriptions(struct comm *comm, struct file_description *file) {
  struct csr_outline *outline = &file->outline;
  int64_t sums[] = {file->entries, outline->diagonal_entries};
  int64_t most[] = {file->rows,      file->cols,          file->any_above,
                    file->any_below, outline->is_coupled, outline->last_diagonal};
  double largest[] = {file->largest, outline->imaginary_diagonal};
  TRY(comm_reduce_integers(comm, REDUCE_SUM, sums, COUNT_OF(sums)));
  TRY(comm_reduce_integers(comm, REDUCE_MAX, most, COUNT_OF(most)));
  TRY(comm_reduce_reals(comm, REDUCE_MAX, largest, COUNT_OF(largest)));
  int64_t last_row_end = file->rows == most[0] ? outline->last_row_end : 0;
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &last_row_end, 1));
  file->entries = sums[0];
  file->rows = most[0];
  file->cols = most[1];
  file->any_above = most[2];
  file->any_below = most[3];
  file->largest = largest[0];
  *outline = (struct csr_outline){.diagonal_entries = sums[1],
                                  .is_coupled = most[4],
                                  .last_diagonal = most[5],
                                  .last_row_end = last_row_end,
                                  .imaginary_diagonal = largest[1]};
  return SALVO_SUCCESS;
}

static salvo_status load(struct entries *entries, struct parser *parser, const char *path,
                         struct source *source, struct scope *scope) {
  struct comm *comm = &entries->context->comm;
  salvo_status status = SALVO_SUCCESS;
  if (parser) status = market_recognises(&parser->input) ? market_begin(parser) : csr_begin(parser);
  int64_t record_bytes = parser ? parser->record_bytes : 0;
  TRY(keeping_failure(comm_agree_on_largest(comm, status, &record_bytes, 1), status));
  if (record_bytes > 0)
    TRY(source_open(source, entries->context, parser ? &parser->input : NULL, path));
  if (!source->shared.is_open) return deal_batches(entries, parser, scope);
  TRY(comm_agree(comm, parse_part(entries, source, record_bytes, scope)));
  return join_descriptions(comm, &entries->description);
}

salvo_status entries_load(struct entries *entries, salvo_context *context, struct parser *parser,
                          const char *path) {
  *entries = (struct entries){.context = context, .scope = scope_open(&context->host, LABEL_FILES)};
  struct scope scope = scope_open(&context->host, LABEL_FILES);
  struct source source = {0};
  const salvo_status status = load(entries, parser, path, &source, &scope);
  source_close(&source);
  scope_close(&scope);
  return status;
}

void entries_release(struct entries *entries) {
  scope_close(&entries->scope);
}

/* A pass over this rank's batches. */
struct pass {
  const struct file_description *file;
  struct poller *poller;
  entry_visitor visit;
  void *state;
  int64_t number;         /* of an array's next entry */
  int64_t col, col_first; /* a column at or before that entry, and the number of its first */
};

/* An array goes column by column. With a symmetry, it lists the lower triangle. */
static int64_t top_of(const struct file_description *file, int64_t col) {
  return file->symmetry == SALVO_GENERAL ? 0 : col + file->omits_diagonal;
}

static salvo_status visit_in_array(const struct entry *entry, void *state) {
  struct pass *pass = state;
  const struct file_description *file = pass->file;
  while (pass->number >= pass->col_first + file->rows - top_of(file, pass->col))
    pass->col_first += file->rows - top_of(file, pass->col++);
  struct entry placed = *entry;
  placed.row = (int32_t)(top_of(file, pass->col) + pass->number++ - pass->col_first);
  placed.col = (int32_t)pass->col;
  return pass->visit(&placed, pass->state);
}

static salvo_status visit_batch(struct pass *pass, const struct batch *batch) {
  TRY(poller_ask(pass->poller));
  if (!pass->file->is_array) return batch_visit(batch, pass->visit, pass->state);
  pass->number = batch->first;
  return batch_visit(batch, visit_in_array, pass);
}

salvo_status entries_visit(const struct entries *entries, entry_visitor visit, void *state) {
  struct pass pass = {.file = &entries->description,
                      .poller = &entries->context->poller,
                      .visit = visit,
                      .state = state};
  salvo_status status = SALVO_SUCCESS;
  for (const struct batch *batch = entries->first; batch && status == SALVO_SUCCESS;
       batch = batch->next)
    status = visit_batch(&pass, batch);
  return comm_agree(&entries->context->comm, status);
}

struct posting {
  struct mail mail;
  entry_addresser address;
  void *state;
};

static salvo_status post(const struct entry *entry, void *state) {
  struct posting *posting = state;
  int ranks[2];
  for (int i = posting->address(entry, posting->state, ranks); i-- > 0;)
    mail_add(&posting->mail, ranks[i], entry, sizeof *entry);
  return SALVO_SUCCESS;
}

/* Each rank sends one batch in a round, so batches that were dealt round arrive in order. */
static salvo_status deliver(const struct entries *entries, struct posting *posting,
                            entry_visitor visit) {
  struct pass pass = {.file = &entries->description,
                      .poller = &entries->context->poller,
                      .visit = post,
                      .state = posting};
  const struct batch *batch = entries->first;
  salvo_status status = SALVO_SUCCESS;
  for (bool goes_on = true; goes_on;) {
    if (batch && status == SALVO_SUCCESS) status = visit_batch(&pass, batch);
    if (batch) batch = batch->next;
    goes_on = batch;
    TRY(mail_round(&posting->mail, status, &goes_on));
    int64_t bytes = 0;
    const struct entry *arrived = mail_take(&posting->mail, &bytes);
    for (int64_t i = 0; i < bytes / SIZEOF(struct entry) && status == SALVO_SUCCESS; i++)
      status = visit(&arrived[i], posting->state);
  }
  return comm_agree(&entries->context->comm, status);
}

salvo_status entries_deliver(const struct entries *entries, entry_addresser address,
                             entry_visitor visit, void *state) {
  if (entries->context->comm.size == 1) return entries_visit(entries, visit, state);
  struct posting posting = {{.context = entries->context}, address, state};
  const salvo_status status = deliver(entries, &posting, visit);
  mail_release(&posting.mail);
  return status;
}
