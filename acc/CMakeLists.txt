if(SALVO_WITH_OPENCL)
  add_subdirectory(opencl)
endif()

# The CUDA back end, as two object libraries: the simulator in tests/ takes the first as it is.
if(NOT SALVO_WITH_CUDA)
  return()
endif()

set(SALVO_CUDA_KERNELS cuda/index.cu cuda/values.cu cuda/tensor.cu)
list(TRANSFORM SALVO_CUDA_KERNELS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(SALVO_CUDA_KERNELS ${SALVO_CUDA_KERNELS} PARENT_SCOPE)

# Older devices are refused by name, not left to fail at the first launch.
string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
list(SORT architectures COMPARE NATURAL)
list(APPEND architectures 0)
list(GET architectures 0 oldest)

add_library(salvo_cuda_host OBJECT cuda/backend.c cuda/blas.c cuda/device.c cuda/launch.c)
target_include_directories(salvo_cuda_host PRIVATE ${SALVO_INCLUDES})
target_include_directories(salvo_cuda_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(salvo_cuda_host PRIVATE SALVO_OLDEST_ARCHITECTURE=${oldest}
                           SALVO_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")

# Without -fmad=false, axpys and reductions would round differently from the host's. The host options let
# a C program link the kernels without libstdc++.
add_library(salvo_cuda_kernels OBJECT ${SALVO_CUDA_KERNELS})
target_include_directories(salvo_cuda_kernels PRIVATE ${SALVO_INCLUDES})
set_target_properties(salvo_cuda_kernels PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(salvo_cuda_kernels PRIVATE -fmad=false
                       -Xcompiler=-fno-exceptions,-fno-threadsafe-statics)
if(SALVO_WERROR)
  target_compile_options(salvo_cuda_kernels PRIVATE -Werror=all-warnings
                         -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
endif()
