# The functions with which each folder adds its tests. docs/testing.md has examples.
set(support ${CMAKE_CURRENT_LIST_DIR})

# Open MPI's settings for more ranks and threads than cores, as root too. Other MPIs ignore them.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1
  OMPI_MCA_odls_base_sigkill_timeout=0 OMP_WAIT_POLICY=passive OMP_NUM_THREADS=2
  OPENBLAS_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=)
# hwloc's search for PCI and other devices would take half of the time in which a rank starts.
list(APPEND environment HWLOC_COMPONENTS=-linuxio HWLOC_PLUGINS_PATH=none)
if(SALVO_SANITIZE AND SALVO_WITH_MPI)
  # MPI libraries leak from plug-ins that are unloaded before the check. The tests check the pool's
  # accounts, and the sanitized build without MPI checks the rest.
  list(APPEND environment ASAN_OPTIONS=detect_leaks=0)
endif()

# Only the tests on OpenCL see its drivers. Without the last setting, PoCL would compile each kernel
# again for each size of work-group and grid.
set(cpu_environment OCL_ICD_VENDORS=no-drivers OCL_ICD_FILENAMES= ROCR_VISIBLE_DEVICES=)
set(sim_environment ${cpu_environment})
set(opencl_environment SALVO_KERNEL_CACHE=${CMAKE_CURRENT_BINARY_DIR}/opencl/kernel-cache
    POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/opencl/pocl-cache POCL_WORK_GROUP_SPECIALIZATION=0)

# Sets `output` to BACKEND.FOLDER.NAME, without "cpu" and without a word said twice.
function(salvo_test_name output backend name)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / ";" words "${folder};${name}")
  if(NOT backend STREQUAL cpu)
    list(PREPEND words ${backend})
  endif()
  list(REMOVE_ITEM words "")
  list(REMOVE_DUPLICATES words)
  list(JOIN words . name)
  set(${output} ${name} PARENT_SCOPE)
endfunction()

# salvo_add_test(NAME [ON cpu|sim|opencl] [RANKS n...] [LARGE_RANKS n...] [ENV x=y...] COMMAND ...)
#
# Adds one test for each number of ranks that this build can run. LAUNCH in the command stands for
# the launcher, and a cross-build's emulator. The LARGE_RANKS get the label `large`, which the quick
# suite leaves out.
function(salvo_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "ON" "RANKS;LARGE_RANKS;ENV;COMMAND")
  set(backend cpu)
  if(DEFINED test_ON)
    set(backend ${test_ON})
  endif()
  if(NOT backend IN_LIST backends)
    return()
  endif()
  salvo_test_name(name ${backend} ${name})
  foreach(ranks IN LISTS test_RANKS test_LARGE_RANKS)
    set(launcher "")
    if(ranks GREATER 1)
      if(NOT SALVO_WITH_MPI OR NOT MPIEXEC_EXECUTABLE)
        continue()
      endif()
      set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
    endif()
    list(APPEND launcher ${CMAKE_CROSSCOMPILING_EMULATOR})
    string(REPLACE LAUNCH "${launcher}" command "${test_COMMAND}")
    set(labels ${backend})
    if(ranks IN_LIST test_LARGE_RANKS)
      list(APPEND labels large)
    endif()
    set(lock "")
    if(backend STREQUAL opencl)
      list(PREPEND command ${PROJECT_SOURCE_DIR}/tests/opencl/with_device.sh
           $<TARGET_FILE:salvo_command>)
      # One at a time, as a second would only wait for the programs that the first is compiling.
      set(lock opencl)
    endif()
    add_test(NAME ${name}.${ranks}ranks COMMAND ${support}/isolated.sh ${command})
    # Ranks that share their cores with another test wait many times as long for each other.
    set_tests_properties(${name}.${ranks}ranks PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
      ENVIRONMENT "${environment};${${backend}_environment};${test_ENV}" LABELS "${labels}"
      PROCESSORS ${ranks} RESOURCE_LOCK "${lock}")
  endforeach()
endfunction()

# salvo_add_unit_test(NAME[.VARIANT] [ON cpu|sim|opencl...] [RANKS n...] [LARGE_RANKS n...]
#                     [ENV x=y...] [ARGS ...] [LINK ...])
#
# Compiles the folder's cmocka program test_NAME.c once, links it for each back end, and adds its
# tests as salvo_add_test does. The programs are test_NAME, sim_test_NAME and opencl_test_NAME.
# LINK counts in the first call for each back end.
function(salvo_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ON;RANKS;LARGE_RANKS;ENV;ARGS;LINK")
  if(NOT TARGET test_support)
    return()
  endif()
  if(NOT DEFINED test_ON)
    set(test_ON cpu)
  endif()
  string(REGEX REPLACE "\\..*" "" stem test_${name})
  foreach(backend IN LISTS backends)
    if(NOT backend IN_LIST test_ON)
      continue()
    endif()
    if(NOT TARGET ${stem}_object)
      add_library(${stem}_object OBJECT ${stem}.c)
      target_link_libraries(${stem}_object PRIVATE test_support)
    endif()
    string(REGEX REPLACE ^cpu_ "" program ${backend}_${stem})
    if(NOT TARGET ${program})
      add_executable(${program})
      target_link_libraries(${program} PRIVATE ${stem}_object ${test_LINK} ${backend}_support
                            test_support ${${backend}_library})
    endif()
    salvo_add_test(${name} ON ${backend} RANKS ${test_RANKS} LARGE_RANKS ${test_LARGE_RANKS}
                   ENV ${test_ENV} COMMAND LAUNCH $<TARGET_FILE:${program}> ${test_ARGS})
  endforeach()
endfunction()

# Stands for tests that this build cannot have, so that ctest reports them.
function(salvo_skip_test name reason)
  salvo_test_name(name cpu ${name})
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: ${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
