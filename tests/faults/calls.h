/* Every public function, in each form that takes memory or communicates in its own way. */
#ifndef SALVO_TESTS_FAULTS_CALLS_H
#define SALVO_TESTS_FAULTS_CALLS_H

#include "faults/scene.h"

enum trait {
  LOCAL = 1,       /* not collective */
  OWN_CONTEXT = 2, /* collective, but not in the scene's context */
  EMPTIES_C = 4,   /* a failure may leave C or TINY_RESULT empty */
  LONG = 8,        /* made of many other calls */
  CPU_ONLY = 16    /* on a device, it is like another form */
};

struct public_call {
  const char *function, *form;
  salvo_status (*make)(struct scene *scene, int variant);
  int variant, traits;
  void (*prepare)(struct scene *scene); /* local, and before any fault; may be NULL */
};

/* Ends with a row of zeros. */
extern const struct public_call public_calls[];

/* Resets the scene, and prepares the call. */
void call_prepare(const struct public_call *call, struct scene *scene, salvo_memory_space space);

/* Makes the call once, so that the scene knows what it uses. */
void call_rehearse(const struct public_call *call, struct scene *scene);

#endif
