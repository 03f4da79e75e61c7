target_sources(salvo_core PRIVATE
  filter.c workload.c
  common/pack.c common/result.c common/singles.c
  cpu/buffers.c cpu/engine.c cpu/job.c cpu/matvec.c cpu/measure.c cpu/mirrored_matvec.c
  cpu/norms.c cpu/packed_panels.c cpu/pattern.c cpu/routes.c cpu/stacker.c cpu/strips.c
  cpu/sweeper.c cpu/tasks.c cpu/team.c
  cpu/coarse/coarsening.c cpu/coarse/flop_count.c cpu/coarse/groups.c cpu/coarse/panels.c
  cpu/coarse/plan.c cpu/coarse/refinement.c cpu/coarse/result.c cpu/coarse/stored_panels.c
  cpu/coarse/values.c
  gpu/buffers.c gpu/check.c gpu/check_whole.c gpu/format.c gpu/engine.c gpu/large.c gpu/lines.c gpu/matvec.c
  gpu/norms.c gpu/operands.c gpu/piece.c gpu/pieces.c gpu/resident.c gpu/sets.c gpu/sum.c gpu/tiles.c)
