# A CUDA toolkit, with an nvcc that works with the host compiler.
find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CudaCompiler REQUIRED_VARS CMAKE_CUDA_COMPILER CUDAToolkit_FOUND)
