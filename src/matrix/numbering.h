/* Numbers some of a dimension's blocks from 0, in their order. It takes two bits for each block of
 * the dimension, so that the tables which it leads to need entries for those in use alone. */
#ifndef SALVO_MATRIX_NUMBERING_H
#define SALVO_MATRIX_NUMBERING_H

#include "memory/host.h"

struct numbering {
  int64_t all, count;
  struct numbering_word {
    uint32_t members;
    int32_t before;
  } * words;
};

enum { MEMBERS_PER_WORD = 32 };

/* Add the members, and then close it, which sets `count`. Check the scope's status first. */
static inline struct numbering numbering_open(int64_t all, struct scope *scope) {
  return (struct numbering){
      all, 0, SCOPE_ZEROED(scope, struct numbering_word, ceil_div(all, MEMBERS_PER_WORD))};
}

static inline void numbering_add(const struct numbering *numbering, int32_t block) {
  numbering->words[(uint32_t)block / MEMBERS_PER_WORD].members |=
      1U << (uint32_t)block % MEMBERS_PER_WORD;
}

static inline void numbering_close(struct numbering *numbering) {
  for (int64_t i = 0; i < ceil_div(numbering->all, MEMBERS_PER_WORD); i++) {
    numbering->words[i].before = (int32_t)numbering->count;
    numbering->count += count_bits(numbering->words[i].members);
  }
}

static inline int32_t number_of(const struct numbering *numbering, int32_t member) {
  if (numbering->count == numbering->all) return member;
  const struct numbering_word word = numbering->words[(uint32_t)member / MEMBERS_PER_WORD];
  return word.before +
         (int32_t)count_bits(word.members & ((1U << (uint32_t)member % MEMBERS_PER_WORD) - 1));
}

/* Writes the members, by their numbers. */
static inline void numbering_list(const struct numbering *numbering, int32_t *members) {
  for (int64_t i = 0; i < ceil_div(numbering->all, MEMBERS_PER_WORD); i++)
    for (uint32_t left = numbering->words[i].members; left; left &= left - 1)
      *members++ = (int32_t)(i * MEMBERS_PER_WORD + __builtin_ctz(left));
}

#endif
