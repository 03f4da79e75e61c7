target_sources(salvo_core PRIVATE
  cannon.c multiply.c orders.c pack.c panels.c pattern.c placement.c request.c result.c slices.c sources.c
  stacker.c step.c strips.c supply.c sweeper.c workload.c
  merging/census.c merging/groups.c merging/merging.c merging/values.c)
