/* The indices of the coarse panels, and the filter's rule for them.
 *
 * A coarse product stands for the fine ones of several k. Each fine block of C may lose their
 * shares of eps together. So the coarse rows get thresholds of their own, as in engine/filter.h,
 * and a coarse block gets the norm sqrt(sum over k of its largest fine norm at k, squared). By
 * Cauchy and Schwarz, the product of two such norms bounds what any fine block of C receives. A
 * fine product may thus be skipped although it would pass by itself, where its neighbours leave
 * their shares unused.
 *
 * Where panels are delivered, the block requests have already spent the shares of the blocks that
 * they left out, and a partial sum lacks the other k. A coarse block then has the highest log-norm
 * of its blocks, and a coarse row the lowest threshold of its rows. */
#ifndef SALVO_ENGINE_CPU_COARSE_PANELS_H
#define SALVO_ENGINE_CPU_COARSE_PANELS_H

#include "engine/cpu/coarse/coarsening.h"

/* Completes the coarse workload, which has its dimensions. Offsets are garbage in a panel with more
 * elements than they can count. */
salvo_status coarse_panels_index(struct coarsening *coarsening, struct scope *scope);

#endif
