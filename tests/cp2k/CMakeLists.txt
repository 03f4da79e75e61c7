# The stand-ins for CP2K's routines, on a mock of CP2K. Like the real one, it is an archive beside a
# static DBCSR, and a shared library beside a shared one.
if(TARGET salvo_wrap)
  find_package(LAPACK QUIET)
endif()
if(NOT TARGET salvo_wrap OR NOT LAPACK_FOUND OR NOT MPI_Fortran_HAVE_F90_MODULE OR NOT SALVO_WITH_OPENMP
   OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$" OR (DBCSR_IS_SHARED AND SALVO_SANITIZE))
  salvo_skip_test(cp2k "it needs the DBCSR adapter, gfortran, LAPACK and OpenMP")
  return()
endif()

set(kind STATIC)
set(launch LAUNCH)
if(DBCSR_IS_SHARED)
  set(kind SHARED)
  set(launch LAUNCH env LD_PRELOAD=$<TARGET_FILE:salvo_preload>)
endif()
set(CMAKE_Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(mock_cp2k ${kind} mock_dbm.c mock_host.c mock_routines.f90 mock_version.c)
set_target_properties(mock_cp2k PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} C_VISIBILITY_PRESET default)
target_include_directories(mock_cp2k PUBLIC ${CMAKE_Fortran_MODULE_DIRECTORY})
target_compile_options(mock_cp2k PRIVATE
                       $<$<COMPILE_LANGUAGE:Fortran>:${DBCSR_MODULE_FLAG} -Wno-unused-dummy-argument>)
target_link_libraries(mock_cp2k PUBLIC MPI::MPI_C salvo_openmp)

add_executable(test_routines test_routines.f90)
target_link_libraries(test_routines PRIVATE dbcsr_cases mock_cp2k ${LAPACK_LIBRARIES})
add_executable(test_dbm test_dbm.c)
target_link_libraries(test_dbm PRIVATE mock_cp2k m)
get_target_property(cp2k_flags salvo_wrap SALVO_CP2K_FLAGS)
foreach(program test_routines test_dbm)
  if(DBCSR_IS_SHARED)
    add_dependencies(${program} salvo_preload)
  else()
    target_link_libraries(${program} PRIVATE ${cp2k_flags} salvo_wrap)
  endif()
endforeach()

salvo_add_test(routines RANKS 1 4 LARGE_RANKS 3 COMMAND
  ${here}/stand_ins.sh routines ${launch} $<TARGET_FILE:test_routines>)
salvo_add_test(device ON opencl LARGE_RANKS 1 COMMAND
  ${here}/stand_ins.sh device ${launch} $<TARGET_FILE:test_routines>)
salvo_add_test(dbm RANKS 1 2 COMMAND ${here}/stand_ins.sh dbm ${launch} $<TARGET_FILE:test_dbm>)
