# salvo_simulated is the library with the real CUDA back end, on a double of the runtime.
if(NOT sim IN_LIST backends)
  return()
endif()

set(kernels "")
foreach(source IN LISTS SALVO_CUDA_KERNELS)
  get_filename_component(name ${source} NAME_WE)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"${source}\"\n")
  list(APPEND kernels ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
add_library(simulated_kernels OBJECT ${kernels})
target_include_directories(simulated_kernels PRIVATE include .. ${SALVO_INCLUDES})
set_target_properties(simulated_kernels PROPERTIES CXX_STANDARD 17)
target_compile_options(simulated_kernels PRIVATE -O1 -g1 -ffp-contract=off -fno-exceptions)

add_library(simulated_runtime OBJECT cublas.c fibers.c memory.c runtime.c streams.c work.c
            $<${SALVO_WITH_MPI}:mpi.c>)
target_include_directories(simulated_runtime PRIVATE ..)
target_compile_definitions(simulated_runtime PRIVATE _GNU_SOURCE)
target_include_directories(simulated_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(simulated_runtime PUBLIC salvo_core)

add_library(salvo_simulated STATIC ${SALVO_HOST_OBJECTS} $<TARGET_OBJECTS:simulated_kernels>)
set_target_properties(salvo_simulated PROPERTIES LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_sources(salvo_simulated INTERFACE $<TARGET_OBJECTS:simulated_runtime>)
target_link_libraries(salvo_simulated INTERFACE simulated_runtime)
target_link_options(salvo_simulated INTERFACE LINKER:--wrap=dlopen,--wrap=dlsym)

# The command and the programs of tools/gpu-check, on the simulated device.
add_executable(salvo-sim)
target_link_libraries(salvo-sim PRIVATE salvo_command_objects salvo_simulated)
foreach(source tests/device/check_kernels.c perf/fill_in.c perf/water.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(sim_${name} ${PROJECT_SOURCE_DIR}/${source})
  target_link_libraries(sim_${name} PRIVATE salvo_simulated)
  set_target_properties(sim_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy has seen it
endforeach()
target_link_libraries(sim_water PRIVATE water_matrices)
