add_library(salvo_core OBJECT
  ${PROJECT_SOURCE_DIR}/acc/acc.c
  base/element.c base/reduction.c base/settings.c base/sized.c base/status.c base/timers.c
  base/device_nodes.c base/launcher.c base/poller.c base/system.c base/text.c base/version.c
  comm/agree.c comm/call.c comm/exchange.c comm/comm_$<IF:${SALVO_WITH_MPI},mpi,serial>.c
  comm/file_$<IF:${SALVO_WITH_MPI},mpi,serial>.c
  memory/host.c memory/pool.c
  device/arrays.c device/axpys.c device/cache.c device/launch.c device/device.c device/find.c
  device/life_cycle.c device/list.c device/memory.c device/programs.c device/staging.c device/steps.c
  device/claims.c device/presence.c device/scratch.c device/tables.c device/transfer.c
  storage/blockwise.c storage/dual_buffer.c storage/refs.c storage/storage.c
  context/context.c context/devices.c context/report.c context/statistics.c context/summary.c
  context/team_guard.c
  matrix/access.c matrix/assemble.c matrix/axis.c matrix/distribution.c matrix/footprint.c matrix/grid.c matrix/halo.c
  matrix/halves.c matrix/homes.c matrix/listing.c matrix/matrix.c matrix/merge.c matrix/queue.c
  matrix/residence.c matrix/route.c matrix/symmetry.c matrix/unchecked.c
  schedule/arrivals.c schedule/deliveries.c schedule/layout.c schedule/panels.c schedule/requests.c
  schedule/schedule.c schedule/survey.c schedule/thresholds.c
  multiply/arguments.c multiply/columns.c multiply/multiply.c multiply/operands.c multiply/reduction.c
  ops/block_list.c ops/combine.c ops/compressed_rows.c ops/dense.c ops/diagonal.c ops/fold.c
  ops/joining.c ops/multiply_vector.c ops/norms.c ops/operation.c ops/populations.c ops/reblock.c
  ops/rows.c ops/scale.c ops/scratch.c ops/sums.c ops/update.c ops/vector.c
  locality/bisection.c locality/clusters.c locality/derive.c locality/domains.c locality/forecast.c
  locality/inventory.c locality/search.c
  solvers/attempts.c solvers/bounds.c solvers/convergence.c solvers/hermitian.c
  solvers/inverse.c solvers/lanczos.c solvers/metal.c solvers/placement.c solvers/precise_residual.c
  solvers/projector.c solvers/proof.c solvers/purify.c solvers/residual.c solvers/sign.c
  solvers/series.c solvers/solver.c solvers/sqrt.c solvers/tridiagonal.c solvers/vectors.c
  solvers/density/basis.c solvers/density/calls.c solvers/density/density.c solvers/density/fermi.c
  solvers/density/gapped.c solvers/density/ladder.c solvers/density/polynomial.c
  solvers/density/refine.c solvers/density/survey.c solvers/density/thermal.c
  solvers/density/warm_start.c
  io/batch.c io/block_sizes.c io/csr.c io/csr_shape.c io/csr_write.c io/dbcsr_index.c io/dbcsr_layout.c
  io/dbcsr_read.c io/dbcsr_write.c io/diagonal_blocks.c io/entries.c io/fill.c io/mail.c io/market.c
  io/market_write.c io/ordered_writer.c io/read.c io/shared_file.c io/source.c io/write.c)
target_include_directories(salvo_core PUBLIC ${SALVO_INCLUDES})
target_compile_definitions(salvo_core
  PUBLIC SALVO_WITH_MPI=${SALVO_WITH_MPI} SALVO_WITH_LIBXSMM=${SALVO_WITH_LIBXSMM}
         SALVO_WITH_BLAS=${SALVO_WITH_BLAS} SALVO_WITH_X86=${SALVO_WITH_X86}
         SALVO_WITH_CUDA=${SALVO_WITH_CUDA} SALVO_WITH_OPENCL=${SALVO_WITH_OPENCL}
  PRIVATE SALVO_VERSION_TEXT="${PROJECT_VERSION}" SALVO_FEATURES_TEXT="${SALVO_FEATURES}")

# The command links these objects too, as the library hides its own copy.
add_library(salvo_text OBJECT text/destination.c text/draft.c text/input.c text/leftover.c
            text/number.c text/output.c)
target_include_directories(salvo_text PRIVATE ${SALVO_INCLUDES})

add_subdirectory(cpu)
add_subdirectory(engine)
set(objects $<TARGET_OBJECTS:salvo_core> $<TARGET_OBJECTS:salvo_text> ${SALVO_KERNEL_OBJECTS})
if(SALVO_WITH_OPENCL)
  list(APPEND objects $<TARGET_OBJECTS:salvo_opencl>)
endif()

set(dependencies salvo_openmp Threads::Threads m ${CMAKE_DL_LIBS})
if(SALVO_WITH_MPI)
  list(APPEND dependencies MPI::MPI_C)
endif()
if(SALVO_WITH_LIBXSMM)
  set_property(TARGET LIBXSMM::LIBXSMM APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${SALVO_LIBXSMM_BLAS})
  list(APPEND dependencies LIBXSMM::LIBXSMM)
endif()
target_link_libraries(salvo_core PUBLIC ${dependencies})

# The runtime is linked statically, so the same binary starts on a machine without CUDA.
set(cuda_runtime "")
if(SALVO_WITH_CUDA)
  list(APPEND objects $<TARGET_OBJECTS:salvo_cuda_host>)
  set(SALVO_HOST_OBJECTS ${objects} PARENT_SCOPE)
  list(APPEND objects $<TARGET_OBJECTS:salvo_cuda_kernels>)
  set(cuda_runtime CUDA::cudart_static)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Libraries.cmake)
