# The Fortran module, and the DBCSR adapter.
if(NOT SALVO_WITH_FORTRAN)
  salvo_skip_test(fortran "the build has no Fortran")
  return()
endif()

set(CMAKE_Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
set(ranks 1)
set(world serial)
if(SALVO_WITH_MPI AND MPI_Fortran_HAVE_F90_MODULE)
  set(ranks 1 4)
  set(world mpi)
endif()

add_library(fortran_support STATIC basics.f90 support.f90 world_${world}.f90)
set_target_properties(fortran_support PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(fortran_support PUBLIC ${CMAKE_Fortran_MODULE_DIRECTORY})
target_link_libraries(fortran_support PUBLIC salvo::fortran $<TARGET_NAME_IF_EXISTS:MPI::MPI_Fortran>
                      $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_Fortran>)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  # Optimising array expressions would take most of the build's time.
  target_compile_options(fortran_support PUBLIC -O0 -fcheck=bounds,pointer -Wno-maybe-uninitialized)
  add_test(NAME fortran.bindings COMMAND ${here}/bindings.sh ${PROJECT_SOURCE_DIR}
           $<TARGET_FILE:salvo_fortran> ${CMAKE_C_COMPILER} ${CMAKE_Fortran_COMPILER})
endif()

salvo_for_each_type(typed test_ elements)
add_executable(test_module test_module.f90 ${typed})
target_link_libraries(test_module PRIVATE fortran_support)
salvo_add_test(module RANKS ${ranks} COMMAND
  LAUNCH env SALVO_MISSPELT=1 $<TARGET_FILE:test_module> ${PROJECT_SOURCE_DIR}/examples/water4)

add_executable(fortran_stops stops.f90)
target_link_libraries(fortran_stops PRIVATE salvo::fortran_static)
add_test(NAME fortran.stops COMMAND sh -c [[! text=$("$0" 2>&1) && echo "$text" | grep 'is 0.25']]
         $<TARGET_FILE:fortran_stops>)

# The example fails by its exit status, and salvo's regions must be nested in its own.
salvo_add_test(example RANKS ${ranks} COMMAND sh -c
  [[text=$("$@") && echo "$text" | grep -A 9 ^scf_step | grep '^  salvo_density_matrix']] sh
  LAUNCH $<TARGET_FILE:example-scf>)

if(NOT SALVO_WITH_DBCSR OR world STREQUAL serial)
  salvo_skip_test(adapter "the build has no DBCSR adapter")
  return()
endif()

add_library(dbcsr_cases STATIC dbcsr_cases.f90)
set_target_properties(dbcsr_cases PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(dbcsr_cases PUBLIC ${DBCSR_MODULE_FLAG})
target_link_libraries(dbcsr_cases PUBLIC fortran_support ${DBCSR_LIBRARIES})

salvo_for_each_type(typed test_ products)
add_executable(test_adapter test_adapter.f90 ${typed})
target_link_libraries(test_adapter PRIVATE dbcsr_cases salvo::dbcsr)
set(linked COMMAND ${here}/adapter.sh linked LAUNCH $<TARGET_FILE:test_adapter>)
salvo_add_test(adapter.linked RANKS 1 2 ${linked})
salvo_add_test(adapter.linked LARGE_RANKS 6 ENV OMP_NUM_THREADS=1 ${linked})

if(TARGET salvo_wrap)
  add_executable(unmodified_wrapped unmodified.f90)
  target_link_libraries(unmodified_wrapped PRIVATE dbcsr_cases salvo_wrap)
  salvo_add_test(adapter.wrapped RANKS 1 2 COMMAND ${here}/adapter.sh unmodified
    LAUNCH $<TARGET_FILE:unmodified_wrapped>)
endif()

# A sanitizer's runtime would have to be loaded before the preloaded library.
if(TARGET salvo_preload AND NOT SALVO_SANITIZE)
  add_executable(unmodified unmodified.f90)
  target_link_libraries(unmodified PRIVATE dbcsr_cases)
  add_dependencies(unmodified salvo_preload)
  salvo_add_test(adapter.preloaded RANKS 1 2 COMMAND ${here}/adapter.sh unmodified
    LAUNCH env LD_PRELOAD=$<TARGET_FILE:salvo_preload> $<TARGET_FILE:unmodified>)
else()
  salvo_skip_test(adapter.preloaded "it needs a shared DBCSR, and no sanitizer")
endif()
