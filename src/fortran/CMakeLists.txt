# The Fortran module, as a shared and a static library on top of the C ones.

file(READ ${PROJECT_SOURCE_DIR}/include/salvo.h header)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/salvo.h)
string(REGEX REPLACE "#define (SALVO_VERSION_[A-Z]+) " "\\1 = " header "${header}")
string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*/" "" header "${header}")
string(REGEX MATCHALL "SALVO_[A-Z0-9_]+ = [0-9]+" constants "${header}")
list(FILTER constants EXCLUDE REGEX ^SALVO_OP_)
list(TRANSFORM constants REPLACE "(.+)" "  integer(c_int), parameter :: \\1\n")
list(JOIN constants "" constants)
configure_file(constants.f90.in constants.f90 @ONLY)

salvo_for_each_type(typed salvo_ blocks conversions vectors)

add_library(salvo_fortran_objects OBJECT
  ${CMAKE_CURRENT_BINARY_DIR}/constants.f90 arguments.f90 c_functions.f90 c_types.f90 checks.f90
  contexts.f90 distributions.f90 errors.f90 files.f90 locality.f90 matrices.f90 message.c
  operations.f90 salvo.f90 solvers.f90 statistics.f90 strings.f90 ${typed})
target_include_directories(salvo_fortran_objects PRIVATE .)
set_target_properties(salvo_fortran_objects PROPERTIES
                      Fortran_MODULE_DIRECTORY ${SALVO_MODULE_DIRECTORY})

add_library(salvo_fortran SHARED $<TARGET_OBJECTS:salvo_fortran_objects>)
target_link_libraries(salvo_fortran PUBLIC salvo)
set_target_properties(salvo_fortran PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

add_library(salvo_fortran_static STATIC $<TARGET_OBJECTS:salvo_fortran_objects>)
target_link_libraries(salvo_fortran_static PUBLIC salvo_static)

foreach(name fortran fortran_static)
  set_target_properties(salvo_${name} PROPERTIES OUTPUT_NAME salvo_fortran EXPORT_NAME ${name})
  target_include_directories(salvo_${name} INTERFACE $<BUILD_INTERFACE:${SALVO_MODULE_DIRECTORY}>)
  add_library(salvo::${name} ALIAS salvo_${name})
endforeach()
