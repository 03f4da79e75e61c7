# The suite on an OpenCL device: PoCL's, or a GPU where there is one. Drivers leak and are slow to
# compile, so a sanitized build leaves these out.
if(SALVO_SANITIZE)
  salvo_skip_test(opencl "the build is sanitized")
  return()
endif()

set(tests ${PROJECT_SOURCE_DIR}/tests)
list(FILTER environment EXCLUDE REGEX "^OCL_ICD_")
# PoCL would otherwise compile each kernel again for each size of work-group and grid.
list(APPEND environment SALVO_KERNEL_CACHE=${CMAKE_CURRENT_BINARY_DIR}/kernel-cache
     POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl-cache POCL_WORK_GROUP_SPECIALIZATION=0)

# Like salvo_add_test, but skipped where there is no device.
function(salvo_add_opencl_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABEL" "RANKS;LARGE_RANKS;COMMAND")
  salvo_add_test(opencl.${name} RANKS ${test_RANKS} LARGE_RANKS ${test_LARGE_RANKS}
                 LABEL "opencl;${test_LABEL}" COMMAND
    ${CMAKE_CURRENT_SOURCE_DIR}/with_device.sh $<TARGET_FILE:salvo_command> ${test_COMMAND})
  # One at a time, as a second would only wait for the programs that the first is compiling.
  get_directory_property(names TESTS)
  set_tests_properties(${names} PROPERTIES RESOURCE_LOCK opencl)
endfunction()

# PoCL takes most of a minute to compile every kernel, so the tests that need many are large.
set(on_opencl env SALVO_BACKEND=opencl)
salvo_add_opencl_test(kernels RANKS 1 LABEL large COMMAND $<TARGET_FILE:check_kernels> opencl)
salvo_add_opencl_test(command RANKS 1 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command.sh ${salvo})
salvo_add_opencl_test(conformance RANKS 1 4 LABEL large COMMAND
  ${tests}/device_conformance.sh opencl ${tests}/data/cases ${salvo})
salvo_add_opencl_test(density.water4-dzvp RANKS 1 LARGE_RANKS 4 COMMAND
  ${on_opencl} ${tests}/cp2k_density.sh water4-dzvp blocks.txt 1e-10 1e-7 "trs4 tc2 sign" ${salvo})
salvo_add_opencl_test(density.water32-dzvp RANKS 1 4 LABEL large COMMAND
  ${on_opencl} ${tests}/cp2k_density.sh water32-dzvp blocks.txt 1e-10 1e-7 trs4 ${salvo})
salvo_add_opencl_test(fill_in RANKS 1 COMMAND
  ${on_opencl} ${tests}/fill_in.sh $<TARGET_FILE:salvo-fill-in>)

if(NOT CMOCKA_LIBRARY OR NOT CMOCKA_INCLUDE_DIR)
  return()
endif()

add_library(opencl_support OBJECT quirks.c ../support/backend_opencl.c ../support/rig.c)
target_link_libraries(opencl_support PUBLIC test_support salvo_opencl)
target_link_options(opencl_support INTERFACE LINKER:--wrap=glob)
foreach(source ../test_conversions.c ../test_operations.c ../test_random_products.c ../test_solvers.c
        test_devices.c test_programs.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(opencl_${name} ${source})
  target_link_libraries(opencl_${name} PRIVATE opencl_support test_support salvo_internals)
endforeach()
foreach(name conversions operations solvers)
  salvo_add_opencl_test(${name} RANKS 1 LABEL large COMMAND $<TARGET_FILE:opencl_test_${name}>)
endforeach()
salvo_add_opencl_test(devices RANKS 1 4 LABEL large COMMAND LAUNCH $<TARGET_FILE:opencl_test_devices>)
salvo_add_opencl_test(programs RANKS 1 LARGE_RANKS 4 COMMAND
  LAUNCH $<TARGET_FILE:opencl_test_programs>)
set(products LAUNCH $<TARGET_FILE:opencl_test_random_products>)
salvo_add_opencl_test(random_products RANKS 1 LABEL large COMMAND ${products} 300)
salvo_add_opencl_test(random_products RANKS 4 LABEL large COMMAND ${products} 80)
salvo_add_opencl_test(allocations RANKS 1 LABEL large COMMAND
  $<TARGET_FILE:test_allocations> opencl 0 0 salvo_context_create salvo_multiply)
