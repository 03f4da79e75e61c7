# The stand-ins for CP2K's routines, on a mock of CP2K that is an archive like the one from its toolchain.
if(NOT TARGET salvo_wrap OR NOT MPI_Fortran_HAVE_F90_MODULE OR NOT SALVO_WITH_OPENMP OR DBCSR_IS_SHARED
   OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  salvo_skip_test(cp2k "it needs the DBCSR adapter, a static DBCSR, gfortran and OpenMP")
  return()
endif()

set(CMAKE_Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(mock_cp2k STATIC mock_dbm.c mock_host.c mock_routines.f90 mock_version.c)
set_target_properties(mock_cp2k PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(mock_cp2k PUBLIC ${CMAKE_Fortran_MODULE_DIRECTORY})
target_compile_options(mock_cp2k PRIVATE
                       $<$<COMPILE_LANGUAGE:Fortran>:${DBCSR_MODULE_FLAG} -Wno-unused-dummy-argument>)
target_link_libraries(mock_cp2k PUBLIC MPI::MPI_C salvo_openmp)

add_executable(test_routines test_routines.f90)
target_link_libraries(test_routines PRIVATE dbcsr_cases mock_cp2k)
add_executable(test_dbm test_dbm.c)
target_link_libraries(test_dbm PRIVATE mock_cp2k)
get_target_property(cp2k_flags salvo_wrap SALVO_CP2K_FLAGS)
foreach(program test_routines test_dbm)
  target_link_libraries(${program} PRIVATE ${cp2k_flags} salvo_wrap)
endforeach()

salvo_add_test(routines RANKS 1 4 LARGE_RANKS 3 COMMAND
  ${here}/stand_ins.sh routines LAUNCH $<TARGET_FILE:test_routines>)
salvo_add_test(device ON opencl LARGE_RANKS 1 COMMAND
  ${here}/stand_ins.sh device LAUNCH $<TARGET_FILE:test_routines>)
salvo_add_test(dbm RANKS 1 2 COMMAND ${here}/stand_ins.sh dbm LAUNCH $<TARGET_FILE:test_dbm>)
