/* Gives the units their owners. A domain is the rows of one grid row. */
#ifndef SALVO_LOCALITY_DOMAINS_H
#define SALVO_LOCALITY_DOMAINS_H

#include "locality/clusters.h"
#include "locality/forecast.h"

/* All three are collective, and take owners by unit whose grid has its shape. */

/* Cuts the units into domains of equal work: in the order that is given for the clusters, or in
 * their own if `clusters` is NULL. */
salvo_status cut_domains(const struct inventory *inventory, const struct clusters *clusters,
                         const int32_t *order, const struct owners *owners);

/* Moves units to the domain to which they are most strongly bound, as far as the balance allows. */
salvo_status smooth_domains(const struct inventory *inventory, const struct owners *owners);

/* Deals out each domain's units to all grid columns, so that these share every domain's work. */
salvo_status deal_columns(const struct inventory *inventory, const struct owners *owners);

#endif
