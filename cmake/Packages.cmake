# `cpack` makes a .deb, and `cpack --config CPackSourceConfig.cmake` a source archive.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VENDOR "The salvo developers")
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
endif()
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_DESCRIPTION "Libraries, header, Fortran module and command for the block-sparse
matrices of linear-scaling DFT codes.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# The adapter links DBCSR, which is under the GPL.
set(CPACK_COMPONENTS_ALL salvo)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME salvo-${PROJECT_VERSION})
string(REGEX REPLACE "[][+.*?^$()|]" "\\\\\\0" folders "${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}")
list(GET folders 0 source)
list(GET folders 1 binary)
set(CPACK_SOURCE_IGNORE_FILES "^${binary}/" "^${source}/(\\.git|dist|build(-[^/]*)?)(/|$)"
    "^${source}/CMakeUserPresets\\.json$" "/(__pycache__|\\.[a-z]+_cache|\\.hypothesis)/"
    "^${source}/perf/water/cell\\.tar\\.xz$")
include(CPack)
