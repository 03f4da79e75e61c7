#include "matrix/queue.h"

#include "base/tuning.h"

/* Records follow this header, and each record's values follow it. */
struct chunk {
  struct chunk *next;
  int64_t used, capacity;
};

struct record {
  struct block_ref ref;
  int64_t bytes; /* up to the next record */
};

static struct record *record_at(struct chunk *chunk, int64_t position) {
  return (void *)((char *)(chunk + 1) + position);
}

void queue_init(struct queue *queue) {
  zero_bytes(queue, sizeof *queue);
  for (int i = 0; i < QUEUE_SHARDS; i++) pthread_mutex_init(&queue->shards[i].lock, NULL);
}

void queue_clear(struct queue *queue, struct pool *pool) {
  for (struct shard *shard = queue->shards; shard < queue->shards + QUEUE_SHARDS; shard++) {
    for (struct chunk *chunk = shard->first, *next = NULL; chunk; chunk = next) {
      next = chunk->next;
      host_free(pool, chunk);
    }
    shard->first = shard->last = NULL;
    shard->count = 0;
  }
}

void queue_destroy(struct queue *queue, struct pool *pool) {
  queue_clear(queue, pool);
  for (int i = 0; i < QUEUE_SHARDS; i++) pthread_mutex_destroy(&queue->shards[i].lock);
}

static struct record *append(struct shard *shard, struct pool *pool, int64_t bytes) {
  struct chunk *chunk = shard->last;
  if (!chunk || chunk->used + bytes > chunk->capacity) {
    const int64_t usual =
        chunk ? min64(2 * chunk->capacity, QUEUE_LAST_CHUNK_BYTES) : QUEUE_FIRST_CHUNK_BYTES;
    const int64_t capacity = round_up(usual, bytes);
    chunk = host_alloc(pool, LABEL_QUEUED, SIZEOF(struct chunk) + capacity, 1);
    if (!chunk) return NULL;
    *chunk = (struct chunk){.capacity = capacity};
    *(shard->last ? &shard->last->next : &shard->first) = chunk;
    shard->last = chunk;
  }
  chunk->used += bytes;
  shard->count++;
  return record_at(chunk, chunk->used - bytes);
}

salvo_status queue_add(struct queue *queue, struct pool *pool, struct block_ref ref, int64_t bytes,
                       void **values) {
  /* Threads mostly work on different rows; a few columns together keep each on one lock. */
  const uint64_t hash = fingerprint_add(fingerprint_add(0, ref.row), ref.col / 16);
  struct shard *shard = &queue->shards[hash % QUEUE_SHARDS];
  const int64_t record_bytes = SIZEOF(struct record) + round_up(bytes, 8);
  pthread_mutex_lock(&shard->lock);
  struct record *record = append(shard, pool, record_bytes);
  pthread_mutex_unlock(&shard->lock);
  if (!record) return SALVO_ERROR_MEMORY;
  *record = (struct record){.ref = ref, .bytes = record_bytes};
  *values = record + 1;
  record->ref.home = bytes > 0 ? HOME_STORED : HOME_NOWHERE;
  record->ref.offset = (int64_t)(uintptr_t)(record + 1);
  return SALVO_SUCCESS;
}

int64_t queue_length(const struct queue *queue) {
  int64_t length = 0;
  for (int i = 0; i < QUEUE_SHARDS; i++) length += queue->shards[i].count;
  return length;
}

void queue_list(const struct queue *queue, struct block_ref *refs) {
  for (int i = 0; i < QUEUE_SHARDS; i++)
    for (struct chunk *chunk = queue->shards[i].first; chunk; chunk = chunk->next)
      for (int64_t position = 0; position < chunk->used;) {
        const struct record *record = record_at(chunk, position);
        *refs++ = record->ref;
        position += record->bytes;
      }
}
