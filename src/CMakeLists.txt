# Compiles the kernels once more, as the object library `name`, which defines the tile_set `name`.
function(salvo_add_tile_set name vector_bytes registers)
  add_library(${name} OBJECT ${PROJECT_SOURCE_DIR}/src/cpu/tile_set.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE TILE_SET=${name} WIDEST_VECTOR=${vector_bytes}
                             REGISTERS=${registers})
  target_compile_options(${name} PRIVATE -ffp-contract=fast ${ARGN})
endfunction()

add_library(salvo_core OBJECT
  ${PROJECT_SOURCE_DIR}/acc/acc.c
  base/element.c base/gauge.c base/number.c base/settings.c base/sized.c base/status.c base/timers.c
  base/version.c
  comm/agree.c comm/comm_$<IF:${SALVO_WITH_MPI},mpi,serial>.c
  memory/host.c memory/pool.c
  cpu/cpu.c cpu/sweep.c cpu/tiles.c
  $<${SALVO_WITH_LIBXSMM}:cpu/xsmm.c> $<${SALVO_WITH_BLAS}:cpu/blas.c>
  device/batch.c device/blocks.c device/check.c device/device.c device/list.c device/memory.c
  device/staging.c device/steps.c device/transfer.c
  context/context.c context/report.c context/statistics.c context/summary.c
  matrix/assemble.c matrix/distribution.c matrix/grid.c matrix/listing.c matrix/matrix.c
  matrix/merge.c matrix/mirror.c matrix/queue.c matrix/refs.c matrix/residence.c matrix/route.c
  matrix/sieve.c matrix/storage.c matrix/symmetry.c
  multiply/cannon.c multiply/multiply.c multiply/pack.c multiply/panels.c multiply/pattern.c
  multiply/placement.c multiply/request.c multiply/result.c multiply/slices.c multiply/sources.c
  multiply/stacker.c multiply/step.c multiply/strips.c multiply/supply.c multiply/sweeper.c
  ops/combine.c ops/compressed_rows.c ops/dense.c ops/diagonal.c ops/norms.c ops/operation.c
  ops/reblock.c ops/rows.c ops/scale.c ops/scratch.c ops/sums.c ops/update.c ops/vector.c
  solvers/density.c solvers/inverse.c solvers/lanczos.c solvers/purify.c solvers/sign.c
  solvers/solver.c solvers/sqrt.c solvers/tridiagonal.c
  io/block_sizes.c io/csr.c io/csr_write.c io/dbcsr_read.c io/dbcsr_write.c io/entries.c io/fill.c
  io/funnel.c io/input.c io/market.c io/market_write.c io/output.c io/read.c io/write.c)
target_include_directories(salvo_core PUBLIC ${SALVO_INCLUDES})
target_compile_definitions(salvo_core
  PUBLIC SALVO_WITH_MPI=${SALVO_WITH_MPI} SALVO_WITH_LIBXSMM=${SALVO_WITH_LIBXSMM}
         SALVO_WITH_BLAS=${SALVO_WITH_BLAS} SALVO_WITH_X86=${SALVO_WITH_X86}
         SALVO_WITH_CUDA=${SALVO_WITH_CUDA}
  PRIVATE SALVO_VERSION_TEXT="${PROJECT_VERSION}" SALVO_FEATURES_TEXT="${SALVO_FEATURES}")

set(objects $<TARGET_OBJECTS:salvo_core> $<TARGET_OBJECTS:tiles_portable>)
salvo_add_tile_set(tiles_portable 16 16)
if(SALVO_WITH_X86)
  salvo_add_tile_set(tiles_avx2 32 16 -mavx2 -mfma)
  salvo_add_tile_set(tiles_avx512 64 32 -mavx2 -mfma -mavx512f -mavx512vl)
  list(APPEND objects $<TARGET_OBJECTS:tiles_avx2> $<TARGET_OBJECTS:tiles_avx512>)
endif()

set(dependencies salvo_openmp Threads::Threads m ${CMAKE_DL_LIBS})
if(SALVO_WITH_MPI)
  list(APPEND dependencies MPI::MPI_C)
endif()
if(SALVO_WITH_BLAS)
  list(APPEND dependencies BLAS::BLAS)
endif()
if(SALVO_WITH_LIBXSMM)
  # LIBXSMM refers to a BLAS, which our kernels from it never call. Its stand-in is a last resort.
  set_property(TARGET LIBXSMM::LIBXSMM APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               $<IF:${SALVO_WITH_BLAS},BLAS::BLAS,${LIBXSMM_NOBLAS_LIBRARY}>)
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

# The version script also hides LIBXSMM's stand-in `dgemm_`, which must never replace the host's.
add_library(salvo SHARED ${objects})
set_target_properties(salvo PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINKER_LANGUAGE C)
target_link_options(salvo PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/salvo.map)

# The archive holds one object in which internal names are local, so none can clash with the host's.
add_library(salvo_internals STATIC ${objects})
add_custom_command(OUTPUT salvo.o DEPENDS salvo_internals VERBATIM
  COMMAND ${CMAKE_LINKER} -r -o salvo.o --whole-archive $<TARGET_FILE:salvo_internals>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden salvo.o)
add_library(salvo_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/salvo.o)
set_target_properties(salvo_static PROPERTIES OUTPUT_NAME salvo LINKER_LANGUAGE C)

foreach(library salvo salvo_static)
  target_include_directories(${library} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE ${dependencies} ${cuda_runtime})
  add_library(salvo::${library} ALIAS ${library})
endforeach()

# For tests and benchmarks that look inside.
set_target_properties(salvo_internals PROPERTIES LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(salvo_internals INTERFACE salvo_core ${cuda_runtime})
