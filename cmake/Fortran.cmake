# Decides on the Fortran module and the DBCSR adapter: sets SALVO_WITH_FORTRAN and SALVO_WITH_DBCSR.
# This comes after Dependencies.cmake, so that no Fortran compiler has a say in the C library.
set(SALVO_WITH_FORTRAN 0)
set(SALVO_WITH_DBCSR 0)
set(SALVO_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
string(TOUPPER "${SALVO_FORTRAN}" fortran_choice)
string(TOUPPER "${SALVO_DBCSR}" dbcsr_choice)

if(NOT fortran_choice STREQUAL AUTO)
  set(wants_fortran ${fortran_choice})
elseif(PROJECT_IS_TOP_LEVEL)
  include(CheckLanguage)
  check_language(Fortran)
  set(wants_fortran ${CMAKE_Fortran_COMPILER})
else()
  # A C project that fetches salvo is not to need a Fortran compiler.
  set(wants_fortran ${CMAKE_Fortran_COMPILER_LOADED})
endif()

if(wants_fortran)
  enable_language(Fortran)
  set(SALVO_WITH_FORTRAN 1)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    # -frecursive keeps local variables off static memory, for threads and callbacks. Lines grow
    # when a template is filled in. Without -fno-inline-arg-packing, a contiguous array is copied.
    set(flags -std=f2018 -frecursive -ffree-line-length-none -fno-inline-arg-packing -Wall -Wextra
        -Wimplicit-interface $<$<BOOL:${SALVO_WERROR}>:-Werror>
        $<$<BOOL:${SALVO_SANITIZE}>:-fcheck=bounds,do,pointer$<SEMICOLON>-fsanitize=address,undefined>)
    add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:${flags}>")
  endif()
  if(SALVO_WITH_MPI)
    find_package(MPI QUIET COMPONENTS Fortran)
  endif()
  if(SALVO_WITH_OPENMP)
    find_package(OpenMP QUIET COMPONENTS Fortran)
  endif()
endif()

if(dbcsr_choice AND SALVO_WITH_FORTRAN AND SALVO_WITH_MPI)
  find_package(DBCSR MODULE QUIET)
  if(DBCSR_FOUND)
    set(SALVO_WITH_DBCSR 1)
  endif()
endif()
if(dbcsr_choice AND NOT dbcsr_choice STREQUAL AUTO AND NOT SALVO_WITH_DBCSR)
  message(FATAL_ERROR "SALVO_DBCSR needs Fortran, MPI, and a DBCSR whose dbcsr_api.mod this "
                      "compiler can read. Name its prefix in DBCSR_ROOT.")
endif()

if(SALVO_WITH_DBCSR)
  message(STATUS "salvo is built with: the Fortran module, the adapter for ${DBCSR_LIBRARY}")
elseif(SALVO_WITH_FORTRAN)
  message(STATUS "salvo is built with: the Fortran module, but not the DBCSR adapter")
else()
  message(STATUS "salvo is built without: the Fortran module, the DBCSR adapter")
endif()

# For each NAME, fills in the module template NAME.f90.in once per element type, and adds the module
# PREFIX + NAME, in which the four instances' generic names merge. Lists the files in `sources`.
# CMake does this and not a preprocessor, whose output the Makefile generators would not see.
function(salvo_for_each_type sources prefix)
  set(types float double complex_float complex_double) # in the order of salvo_type's values
  set(files "")
  foreach(template IN LISTS ARGN)
    cmake_path(GET template FILENAME name)
    set(uses "")
    set(NUMBER 0)
    foreach(TYPE IN LISTS types)
      math(EXPR NUMBER "${NUMBER} + 1")
      string(TOUPPER SALVO_${TYPE} CONSTANT)
      if(TYPE MATCHES "^complex_(.*)")
        set(ELEMENT "complex(c_${CMAKE_MATCH_1})")
        set(CONVERT cmplx)
      else()
        set(ELEMENT "real(c_${TYPE})")
        set(CONVERT real)
      endif()
      configure_file(${template}.f90.in ${name}_${TYPE}.f90 @ONLY)
      list(APPEND files ${name}_${TYPE}.f90)
      string(APPEND uses "  use ${prefix}${name}_${TYPE}\n")
    endforeach()
    file(CONFIGURE OUTPUT ${name}.f90 CONTENT "module ${prefix}${name}\n${uses}end module\n")
    list(APPEND files ${name}.f90)
  endforeach()
  list(TRANSFORM files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
  set(${sources} ${files} PARENT_SCOPE)
endfunction()
