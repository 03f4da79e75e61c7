# Finds LIBXSMM 1.x, and defines LIBXSMM::LIBXSMM. Version 2 has another dispatch API.
find_path(LIBXSMM_INCLUDE_DIR libxsmm.h PATH_SUFFIXES libxsmm)
# Archives come first, as they can be hidden inside salvo's libraries.
find_library(LIBXSMM_LIBRARY NAMES libxsmm.a xsmm NAMES_PER_DIR)
find_library(LIBXSMM_NOBLAS_LIBRARY NAMES libxsmmnoblas.a xsmmnoblas NAMES_PER_DIR)
mark_as_advanced(LIBXSMM_INCLUDE_DIR LIBXSMM_LIBRARY LIBXSMM_NOBLAS_LIBRARY)

if(LIBXSMM_INCLUDE_DIR)
  file(STRINGS ${LIBXSMM_INCLUDE_DIR}/libxsmm.h LIBXSMM_1_API
       REGEX libxsmm_dmmdispatch_reducebatch_offs LIMIT_COUNT 1)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LIBXSMM REQUIRED_VARS LIBXSMM_LIBRARY LIBXSMM_NOBLAS_LIBRARY
                                  LIBXSMM_INCLUDE_DIR LIBXSMM_1_API)

if(LIBXSMM_FOUND AND NOT TARGET LIBXSMM::LIBXSMM)
  add_library(LIBXSMM::LIBXSMM UNKNOWN IMPORTED)
  set_target_properties(LIBXSMM::LIBXSMM PROPERTIES
    IMPORTED_LOCATION ${LIBXSMM_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${LIBXSMM_INCLUDE_DIR}
    INTERFACE_LINK_LIBRARIES "Threads::Threads;m;${CMAKE_DL_LIBS}")
endif()
