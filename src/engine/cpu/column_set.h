/* A row of a pattern under construction, as a set of bits. */
#ifndef SALVO_ENGINE_CPU_COLUMN_SET_H
#define SALVO_ENGINE_CPU_COLUMN_SET_H

#include "engine/cpu/job.h"

enum { WORD_BITS = 64 };

/* In a sparse product, `summary` has a bit for each word that is not zero, and `outline` for each
 * such word of the summary, so that reading a set out takes time in proportion to its members.
 * Otherwise both are NULL. */
struct column_set {
  uint64_t *words, *summary, *outline;
  int64_t word_count;
  const struct job *symmetric; /* NULL unless C has a symmetry */
  int64_t row;
};

static inline void set_add(struct column_set set, uint32_t word, uint64_t bits) {
  set.words[word] |= bits;
  if (!set.summary) return;
  const uint32_t group = word / WORD_BITS;
  if (!set.summary[group]) set.outline[group / WORD_BITS] |= UINT64_C(1) << group % WORD_BITS;
  set.summary[group] |= UINT64_C(1) << word % WORD_BITS;
}

/* Keeps those columns of a word whose blocks a symmetric C stores. */
static inline uint64_t keep_stored(const struct job *job, int64_t row, int64_t word,
                                   uint64_t bits) {
  const int32_t i = job->load->dimension[ROWS].global[row];
  const int32_t *cols = job->load->dimension[COLS].global + word * WORD_BITS;
  const int shift = job->problem->c_tile_shift;
  const int first = __builtin_ctzll(bits), last = WORD_BITS - 1 - __builtin_clzll(bits);
  if (columns_are_stored_alike(job, row, word * WORD_BITS + first, word * WORD_BITS + last))
    return checkerboard_has(shift, i, cols[first]) ? bits : 0;
  for (int bit = first; bit <= last; bit++)
    bits &= ~((uint64_t)!checkerboard_has(shift, i, cols[bit]) << bit);
  return bits;
}

static inline int take_lowest(uint64_t *bits) {
  const int lowest = __builtin_ctzll(*bits);
  *bits &= *bits - 1;
  return lowest;
}

static inline int64_t read_word(const struct column_set *set, int64_t word, int32_t *cols) {
  uint64_t bits = set->words[word];
  if (bits && set->symmetric) bits = keep_stored(set->symmetric, set->row, word, bits);
  int64_t count = 0;
  if (!cols) return count_bits(bits);
  while (bits) cols[count++] = (int32_t)(word * WORD_BITS + take_lowest(&bits));
  return count;
}

/* Returns the set's size, and lists it in ascending order unless `cols` is NULL. A set with a
 * summary is emptied for the next row. */
static inline int64_t set_read(struct column_set set, int32_t *cols) {
  int64_t count = 0;
  for (int64_t word = 0; !set.summary && word < set.word_count; word++)
    count += read_word(&set, word, cols ? cols + count : NULL);
  for (int64_t part = 0; set.summary && part * WORD_BITS * WORD_BITS < set.word_count; part++)
    while (set.outline[part]) {
      const int64_t group = part * WORD_BITS + take_lowest(&set.outline[part]);
      for (uint64_t used = set.summary[group]; used;) {
        const int64_t word = group * WORD_BITS + take_lowest(&used);
        count += read_word(&set, word, cols ? cols + count : NULL);
        set.words[word] = 0;
      }
      set.summary[group] = 0;
    }
  return count;
}

#endif
