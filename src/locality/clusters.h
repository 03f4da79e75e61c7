/* Shrinks a survey's graph until every rank can hold it. */
#ifndef SALVO_LOCALITY_CLUSTERS_H
#define SALVO_LOCALITY_CLUSTERS_H

#include "locality/bisection.h"
#include "locality/survey.h"

struct clusters {
  struct graph graph; /* a node is a cluster of neighbouring units, and its mass is their work */
  int32_t *node;      /* of each unit */
};

/* Collective, and equal on all ranks. The result lies in the survey's scope. */
salvo_status find_clusters(const struct survey *survey, struct clusters *clusters);

#endif
