# Compiles the kernels once more, as the object library `name`, which defines the tile_set `name`.
function(salvo_add_tile_set name vector_bytes registers)
  add_library(${name} OBJECT ${PROJECT_SOURCE_DIR}/src/cpu/tile_set.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE TILE_SET=${name} WIDEST_VECTOR=${vector_bytes}
                             REGISTERS=${registers})
  target_compile_options(${name} PRIVATE -ffp-contract=fast ${ARGN}
                         # With a region per loop, GCC spills sums where the loops meet. Renaming
                         # removes most of the copies between registers that it leaves in them.
                         $<$<C_COMPILER_ID:GNU>:-fira-region=one -frename-registers>)
endfunction()

target_sources(salvo_core PRIVATE cpu.c packed.c packing.c sweep.c tiles.c)
if(SALVO_WITH_LIBXSMM)
  target_sources(salvo_core PRIVATE xsmm.c)
endif()
if(SALVO_WITH_BLAS)
  target_sources(salvo_core PRIVATE blas.c blas_library.c blas_vendors.c)
  set_property(SOURCE blas_library.c blas_vendors.c TARGET_DIRECTORY salvo_core
               PROPERTY COMPILE_DEFINITIONS _GNU_SOURCE SALVO_BLAS_FILE="${SALVO_BLAS_FILE}")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # The largest tiles leave few registers free. GCC's first scheduling pass would load a whole row
  # of B at once, and spill sums to make room for it.
  salvo_add_tile_set(tiles_portable 16 32 $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
else()
  salvo_add_tile_set(tiles_portable 16 16)
endif()
set(objects $<TARGET_OBJECTS:tiles_portable>)
if(SALVO_WITH_X86)
  set(wide -mavx2 -mfma)
  if(SALVO_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # The portable set gets every check of the source that all sets share. In the wide ones, checking
    # only what they load from and store to the operands takes a third of the time to compile.
    list(APPEND wide -fno-sanitize=undefined -fno-sanitize-address-use-after-scope
         --param=asan-stack=0 --param=asan-instrumentation-with-call-threshold=0)
  endif()
  salvo_add_tile_set(tiles_avx2 32 16 ${wide})
  salvo_add_tile_set(tiles_avx512 64 32 ${wide} -mavx512f -mavx512vl)
  list(APPEND objects $<TARGET_OBJECTS:tiles_avx2> $<TARGET_OBJECTS:tiles_avx512>)
endif()
set(SALVO_KERNEL_OBJECTS ${objects} PARENT_SCOPE)
