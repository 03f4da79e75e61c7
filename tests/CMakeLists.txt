# Each folder adds its own tests, with the functions of support/Tests.cmake.
include(support/Tests.cmake)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The back ends that this build can test, and the library for each.
set(backends cpu)
set(cpu_library salvo_internals)
set(sim_library salvo_simulated)
set(opencl_library salvo_internals)

# The simulated device needs CUDA's headers, and switches fibers in x86-64 assembly.
if(SALVO_WITH_CUDA AND SALVO_WITH_X86 AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5)
  enable_language(CXX)
  list(APPEND backends sim)
else()
  salvo_skip_test(sim "the simulated device needs CUDA 12.5 or later, on x86-64")
endif()

# OpenCL's drivers leak and are slow to compile, so a sanitized build leaves their tests out.
if(SALVO_WITH_OPENCL AND NOT SALVO_SANITIZE)
  list(APPEND backends opencl)
else()
  salvo_skip_test(opencl "it needs OpenCL, and no sanitizer")
endif()

if(NOT SALVO_WITH_MPI OR NOT MPIEXEC_EXECUTABLE)
  salvo_skip_test(mpi "the tests on several ranks need MPI and its launcher")
endif()

# The command lines that run the command.
set(salvo LAUNCH $<TARGET_FILE:salvo_command>)
set(salvo_sim LAUNCH $<TARGET_FILE:salvo-sim>)

add_subdirectory(support)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE /CMakeLists.txt "")
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  set(here ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  add_subdirectory(${folder})
endforeach()
