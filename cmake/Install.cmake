# What `cmake --install` puts where. Nothing installed names the prefix, so it can be moved. The
# DBCSR adapter is a component of its own, which the packages leave out.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/salvo)
# Not include/ itself, which pkg-config and CMake drop from the flags when it is the system's.
set(module_directory ${CMAKE_INSTALL_INCLUDEDIR}/salvo)

function(salvo_install_targets export component includes)
  install(TARGETS ${ARGN} EXPORT ${export} COMPONENT ${component} INCLUDES DESTINATION ${includes})
  install(EXPORT ${export} NAMESPACE salvo:: DESTINATION ${package_directory} COMPONENT ${component})
endfunction()

# Installs NAME.pc. PRIVATE is what `pkg-config --static` adds.
function(salvo_install_pkg_config name component includes)
  cmake_parse_arguments(PARSE_ARGV 3 pc "" REQUIRES "LIBS;PRIVATE")
  list(JOIN pc_LIBS " " pc_LIBS)
  list(JOIN pc_PRIVATE " " pc_PRIVATE)
  cmake_path(ABSOLUTE_PATH includes BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_PREFIX} ${includes})
  string(REGEX REPLACE /$ "" to_prefix ${to_prefix})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/salvo.pc.in pkgconfig/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc COMPONENT ${component}
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Each finds its neighbours, and the MPI that it was linked with, unless the builder has another idea.
function(salvo_set_run_path)
  if(NOT DEFINED CMAKE_INSTALL_RPATH AND NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
    set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

salvo_set_run_path(salvo salvo_command)
salvo_install_targets(salvo-c salvo ${CMAKE_INSTALL_INCLUDEDIR} salvo salvo_static)
install(TARGETS salvo_command COMPONENT salvo)
install(FILES include/salvo.h TYPE INCLUDE COMPONENT salvo)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/salvo COMPONENT salvo)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/salvo COMPONENT salvo
        PATTERN CMakeLists.txt EXCLUDE)
salvo_install_pkg_config(salvo salvo ${CMAKE_INSTALL_INCLUDEDIR}
  LIBS [[-L${libdir}]] -lsalvo PRIVATE ${SALVO_STATIC_DEPENDENCIES})
salvo_install_pkg_config(salvo-static salvo ${CMAKE_INSTALL_INCLUDEDIR}
  LIBS [[${libdir}/libsalvo.a]] ${SALVO_STATIC_DEPENDENCIES})

if(SALVO_WITH_FORTRAN)
  salvo_set_run_path(salvo_fortran)
  salvo_install_targets(salvo-fortran salvo ${module_directory} salvo_fortran salvo_fortran_static)
  # Some compilers read the modules that `salvo` uses as well.
  install(DIRECTORY ${SALVO_MODULE_DIRECTORY}/ DESTINATION ${module_directory} COMPONENT salvo
          FILES_MATCHING PATTERN *.mod)
  salvo_install_pkg_config(salvo-fortran salvo ${module_directory}
    LIBS [[-L${libdir}]] -lsalvo_fortran REQUIRES salvo)
  salvo_install_pkg_config(salvo-fortran-static salvo ${module_directory}
    LIBS [[${libdir}/libsalvo_fortran.a]] REQUIRES salvo-static)
endif()

if(SALVO_WITH_DBCSR)
  salvo_install_targets(salvo-dbcsr dbcsr ${module_directory} salvo_dbcsr)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/adapter/modules/ DESTINATION ${module_directory}
          COMPONENT dbcsr FILES_MATCHING PATTERN *.mod)
  get_target_property(adapter_dependencies salvo_dbcsr SALVO_EXTERNAL_LIBRARIES)
  salvo_install_pkg_config(salvo-dbcsr dbcsr ${module_directory}
    LIBS [[${libdir}/libsalvo_dbcsr.a]] ${adapter_dependencies} REQUIRES salvo)
  if(TARGET salvo_wrap)
    install(TARGETS salvo_wrap COMPONENT dbcsr)
    get_target_property(dbcsr_flags salvo_wrap SALVO_DBCSR_FLAGS)
    get_target_property(cp2k_flags salvo_wrap SALVO_CP2K_FLAGS)
    salvo_install_pkg_config(salvo-wrap dbcsr ${module_directory} LIBS ${dbcsr_flags}
      [[${libdir}/libsalvo_wrap.a ${libdir}/libsalvo_dbcsr.a]] ${adapter_dependencies}
      REQUIRES salvo-static)
    salvo_install_pkg_config(salvo-wrap-cp2k dbcsr ${module_directory} LIBS ${cp2k_flags}
      REQUIRES salvo-wrap)
  endif()
  if(TARGET salvo_preload)
    salvo_set_run_path(salvo_preload)
    install(TARGETS salvo_preload COMPONENT dbcsr DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endif()

configure_package_config_file(cmake/salvo-config.cmake.in salvo-config.cmake
                              INSTALL_DESTINATION ${package_directory} NO_SET_AND_CHECK_MACRO)
# No release withdraws anything, so any later one will do.
write_basic_package_version_file(salvo-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/salvo-config.cmake ${PROJECT_BINARY_DIR}/salvo-config-version.cmake
        DESTINATION ${package_directory} COMPONENT salvo)
