/* How a collective call begins: the ranks make sure that they are in the same one, with the same
 * arguments. That takes one reduction, whose size is the same in all calls, so any two can meet. */
#ifndef SALVO_COMM_CALL_H
#define SALVO_COMM_CALL_H

#include "base/element.h"
#include "comm/agree.h"

/* Something that must be equal on all ranks. Only `value` is compared; the rest is for the
 * message. */
struct argument {
  const char *name;
  uint64_t value;
  enum { AS_INTEGER, AS_SCALAR, AS_RANGE, AS_WORDS, AS_OBJECT, AS_LIST, AS_FINGERPRINT } shown;
  union {
    salvo_scalar scalar;
    salvo_range range;
    const char *words;
    struct {
      const int32_t *entries;
      int64_t length;
    };
  };
};

static inline struct argument integer_argument(const char *name, int64_t value) {
  return (struct argument){.name = name, .value = (uint64_t)value, .shown = AS_INTEGER};
}

static inline struct argument scalar_argument(const char *name, salvo_scalar scalar) {
  return (struct argument){name, scalar_fingerprint(0, scalar), AS_SCALAR, .scalar = scalar};
}

static inline struct argument real_argument(const char *name, double value) {
  return scalar_argument(name, salvo_real(value));
}

static inline struct argument range_argument(const char *name, salvo_range range) {
  return (struct argument){name, fingerprint_add(fingerprint_add(0, range.begin), range.end),
                           AS_RANGE, .range = range};
}

static inline struct argument words_argument(const char *name, const char *words) {
  return (struct argument){name, fingerprint_bytes(0, words, (int64_t)strlen(words)), AS_WORDS,
                           .words = words};
}

static inline struct argument flag_argument(const char *name, bool flag) {
  return words_argument(name, flag ? "yes" : "no");
}

/* An earlier argument must settle the length. */
static inline struct argument list_argument(const char *name, uint64_t fingerprint,
                                            const int32_t *entries, int64_t length) {
  return (struct argument){name, fingerprint, AS_LIST, .entries = entries, .length = length};
}

static inline struct argument fingerprint_argument(const char *name, uint64_t fingerprint) {
  return (struct argument){.name = name, .value = fingerprint, .shown = AS_FINGERPRINT};
}

enum { MOST_ARGUMENTS = 17 };

struct call {
  const char *name;
  struct argument arguments[MOST_ARGUMENTS]; /* those that are not needed stay zero */
};

/* comm_begin_call(), in whose one reduction `largest` also becomes the largest on any rank. */
salvo_status comm_settle_call(struct comm *comm, salvo_status status, const struct call *call,
                              int64_t *largest);

/* Collective, and the first communication of every public call that is. Fails if the ranks are in
 * different calls; then as comm_agree() does; then if they differ on an argument. The arguments of
 * a rank that failed are not looked into. */
static inline salvo_status comm_begin_call(struct comm *comm, salvo_status status,
                                           const struct call *call) {
  return keeping_failure(comm_settle_call(comm, status, call, &(int64_t){0}), status);
}

/* REQUIRE_POINTER() for a collective call, whose other ranks would otherwise wait for this one. */
#define REQUIRE_ON_ALL_RANKS(comm, pointer)                                                        \
  do {                                                                                             \
    if (!(pointer))                                                                                \
      return comm_begin_call(comm,                                                                 \
                             FAIL(SALVO_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer),   \
                             &(struct call){.name = __func__});                                    \
  } while (0)

#endif
