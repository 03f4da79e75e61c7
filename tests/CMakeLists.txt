# Open MPI's settings for more ranks and threads than cores, as root too. Other MPIs ignore them.
# Real devices are hidden: opencl/ and tools/gpu-check test those.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1
  OMPI_MCA_odls_base_sigkill_timeout=0 OMP_WAIT_POLICY=passive OMP_NUM_THREADS=2
  OPENBLAS_NUM_THREADS=1 CUDA_VISIBLE_DEVICES= OCL_ICD_VENDORS=no-drivers OCL_ICD_FILENAMES=)
if(SALVO_SANITIZE AND SALVO_WITH_MPI)
  # MPI libraries leak from plug-ins that are unloaded before the check. The tests check the pool's
  # accounts, and the sanitized build without MPI checks the rest.
  list(APPEND environment ASAN_OPTIONS=detect_leaks=0)
endif()

# Adds the test NAME.Nranks for each count that this build can run. LAUNCH in the command stands for
# the launcher. The counts in LARGE_RANKS get the label `large`, which the quick suite and the
# sanitized runs leave out. What remains is to take under five minutes on two cores.
function(salvo_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABEL" "RANKS;LARGE_RANKS;COMMAND")
  foreach(ranks IN LISTS test_RANKS test_LARGE_RANKS)
    set(labels ${test_LABEL})
    if(ranks IN_LIST test_LARGE_RANKS)
      list(APPEND labels large)
    endif()
    set(launcher "")
    if(ranks GREATER 1)
      if(NOT SALVO_WITH_MPI OR NOT MPIEXEC_EXECUTABLE)
        continue()
      endif()
      set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
    endif()
    string(REPLACE LAUNCH "${launcher}" command "${test_COMMAND}")
    list(POP_FRONT command program)
    if(TARGET ${program})
      set(program $<TARGET_FILE:${program}>)
    endif()
    add_test(NAME ${name}.${ranks}ranks COMMAND
      ${PROJECT_SOURCE_DIR}/tests/support/isolated.sh ${program} ${command})
    # Ranks that share their cores with another test wait many times as long for each other.
    set_tests_properties(${name}.${ranks}ranks PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900
                         SKIP_RETURN_CODE 77 LABELS "${labels}" PROCESSORS ${ranks})
  endforeach()
endfunction()

function(salvo_skip_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: ${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(water ${PROJECT_SOURCE_DIR}/examples/water4)
set(salvo LAUNCH $<TARGET_FILE:salvo_command>)
salvo_add_test(command RANKS 1 3 COMMAND ${here}/command.sh ${salvo})
salvo_add_test(own_cases RANKS 1 LARGE_RANKS 4 COMMAND
  ${here}/conformance.sh ${here}/data/cases 2 ${salvo})
foreach(threads 1 3)
  salvo_add_test(conformance.${threads}threads RANKS 1 2 3 4 6 9 LABEL large COMMAND
    ${here}/conformance.sh ${PROJECT_SOURCE_DIR}/../shared/conformance ${threads} ${salvo})
endforeach()
foreach(set water4-dzvp water32-dzvp)
  salvo_add_test(cp2k.${set} RANKS 1 4 COMMAND ${here}/cp2k_products.sh ${set} ${salvo})
endforeach()
foreach(set water864-szv water2048-szv)
  salvo_add_test(cp2k.${set} RANKS 1 LABEL large COMMAND ${here}/cp2k_products.sh ${set} ${salvo})
endforeach()
salvo_add_test(density.water4-dzvp RANKS 1 4 COMMAND
  ${here}/cp2k_density.sh water4-dzvp blocks.txt 1e-10 1e-7 "trs4 tc2 sign" ${salvo})
salvo_add_test(density.water32-dzvp RANKS 1 4 LABEL large COMMAND
  ${here}/cp2k_density.sh water32-dzvp blocks.txt 1e-10 1e-7 "trs4 tc2 sign" ${salvo})
salvo_add_test(density.water864-szv RANKS 1 4 LABEL large COMMAND
  ${here}/cp2k_density.sh water864-szv molecules.txt 1e-6 1e-5 trs4 ${salvo})
salvo_add_test(density.water2048-szv RANKS 1 LABEL large COMMAND
  ${here}/cp2k_density.sh water2048-szv molecules.txt 1e-6 1e-5 trs4 ${salvo})
salvo_add_test(cp2k_files RANKS 1 3 COMMAND ${here}/cp2k_files.sh ${salvo})
salvo_add_test(dbcsr_reads RANKS 1 4 LABEL large COMMAND ${here}/dbcsr_reads.sh ${salvo})

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_subdirectory(fortran)
add_subdirectory(linking)
if(SALVO_WITH_CUDA OR SALVO_WITH_OPENCL)
  add_executable(check_kernels check_kernels.c) # for tools/gpu-check
  target_link_libraries(check_kernels PRIVATE salvo_internals)
endif()

# The double needs CUDA's headers, and switches fibers in x86-64 assembly.
if(SALVO_WITH_CUDA AND SALVO_WITH_X86 AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5)
  enable_language(CXX)
  add_subdirectory(sim)
  add_executable(salvo-sim)
  target_link_libraries(salvo-sim PRIVATE salvo_command_objects salvo_simulated)
  foreach(source check_kernels.c ../perf/fill_in.c ../perf/gpu_kernel_bench.c)
    get_filename_component(name ${source} NAME_WE)
    add_executable(sim_${name} ${source})
    target_link_libraries(sim_${name} PRIVATE salvo_simulated)
  endforeach()

  set(salvo_sim LAUNCH $<TARGET_FILE:salvo-sim>)
  salvo_add_test(sim.kernels RANKS 1 COMMAND sim_check_kernels cuda)
  salvo_add_test(sim.kernel_bench RANKS 1 LABEL large COMMAND sim_gpu_kernel_bench 1 256)
  salvo_add_test(sim.fill_in RANKS 1 LABEL large COMMAND ${here}/fill_in.sh $<TARGET_FILE:sim_fill_in>)
  salvo_add_test(sim.conformance RANKS 1 4 LABEL large COMMAND
    ${here}/device_conformance.sh cuda ${here}/data/cases ${salvo_sim})
  salvo_add_test(sim.cp2k RANKS 1 4 COMMAND ${here}/cp2k_products.sh water4-dzvp ${salvo_sim})
  salvo_add_test(sim.density RANKS 1 4 LABEL large COMMAND
    ${here}/cp2k_density.sh water4-dzvp blocks.txt 1e-10 1e-7 "trs4 tc2 sign" ${salvo_sim})
else()
  salvo_skip_test(sim "the simulated device needs CUDA 12.5 or later, on x86-64")
endif()

find_library(CMOCKA_LIBRARY cmocka)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
if(SALVO_WITH_OPENCL)
  add_subdirectory(opencl)
endif()
if(NOT CMOCKA_LIBRARY OR NOT CMOCKA_INCLUDE_DIR)
  message(STATUS "salvo is built without: the unit tests, which need cmocka")
  salvo_skip_test(unit_tests "cmocka was not found")
  return()
endif()

add_library(test_support OBJECT support/dense.c support/harness.c support/variety.c)
target_include_directories(test_support PUBLIC . ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC salvo_core ${CMOCKA_LIBRARY})
add_library(cpu_support OBJECT support/backend_cpu.c)
target_link_libraries(cpu_support PUBLIC test_support)
foreach(name cache context contracts conversions files formats kernels matrix operations pool
        random_products solvers)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE cpu_support test_support salvo_internals)
endforeach()

salvo_add_tile_set(tiles_32_bytes_anywhere 32 16 -O0 -Wno-psabi)
salvo_add_tile_set(tiles_64_bytes_anywhere 64 32 -O0 -Wno-psabi)
target_link_libraries(test_kernels PRIVATE tiles_32_bytes_anywhere tiles_64_bytes_anywhere)

salvo_add_test(cache RANKS 1 COMMAND test_cache)
salvo_add_test(kernels RANKS 1 COMMAND test_kernels)
salvo_add_test(pool RANKS 1 COMMAND test_pool)
foreach(name context contracts conversions files formats matrix operations)
  salvo_add_test(${name} RANKS 1 3 4 COMMAND LAUNCH $<TARGET_FILE:test_${name}>)
endforeach()
salvo_add_test(solvers RANKS 1 3 LARGE_RANKS 4 COMMAND LAUNCH $<TARGET_FILE:test_solvers>)
salvo_add_test(random_products RANKS 1 COMMAND test_random_products 3000)
salvo_add_test(random_products RANKS 4 6 LARGE_RANKS 2 3 9 COMMAND
  LAUNCH $<TARGET_FILE:test_random_products>)

if(TARGET salvo_simulated)
  add_library(sim_support OBJECT support/backend_sim.c support/rig.c)
  target_link_libraries(sim_support PUBLIC test_support)
  foreach(name conversions device_faults device_memory operations planted_races random_products
          residence solvers)
    add_executable(sim_test_${name} test_${name}.c)
    target_link_libraries(sim_test_${name} PRIVATE sim_support test_support salvo_simulated)
  endforeach()
  salvo_add_test(sim.planted_races RANKS 1 COMMAND sim_test_planted_races)
  salvo_add_test(sim.device_memory RANKS 1 COMMAND sim_test_device_memory)
  salvo_add_test(sim.residence RANKS 4 LARGE_RANKS 1 COMMAND
    LAUNCH $<TARGET_FILE:sim_test_residence> ${water})
  salvo_add_test(sim.device_faults RANKS 1 4 COMMAND LAUNCH $<TARGET_FILE:sim_test_device_faults>)
  salvo_add_test(sim.operations RANKS 1 LARGE_RANKS 4 COMMAND
    LAUNCH $<TARGET_FILE:sim_test_operations>)
  foreach(name conversions solvers)
    salvo_add_test(sim.${name} RANKS 1 4 LABEL large COMMAND LAUNCH $<TARGET_FILE:sim_test_${name}>)
  endforeach()
  set(products LAUNCH $<TARGET_FILE:sim_test_random_products>)
  salvo_add_test(sim.random_products RANKS 1 LABEL large COMMAND ${products} 300)
  salvo_add_test(sim.random_products RANKS 4 LARGE_RANKS 6 COMMAND ${products} 80)
endif()

add_executable(test_merging test_merging.c)
target_link_libraries(test_merging PRIVATE cpu_support test_support salvo_internals)
salvo_add_test(merging RANKS 1 2 COMMAND LAUNCH $<TARGET_FILE:test_merging>)

add_subdirectory(faults)
add_subdirectory(files)
add_subdirectory(limits)
