# OpenCL's headers alone: its library is loaded at run time.
find_path(ClHeaders_INCLUDE_DIR CL/cl.h HINTS ENV OpenCL_ROOT ENV ROCM_PATH ${CUDAToolkit_INCLUDE_DIRS}
          PATH_SUFFIXES include)
mark_as_advanced(ClHeaders_INCLUDE_DIR)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(ClHeaders REQUIRED_VARS ClHeaders_INCLUDE_DIR)
