# The DBCSR adapter, in three forms: a module for a program's source, an archive that the linker
# puts in the host's way, and for a shared DBCSR a library to preload.

add_library(salvo_dbcsr_c OBJECT core/call.c core/distributions.c core/groups.c core/tally.c
            cp2k/dot.c cp2k/host.c cp2k/iterations.c cp2k/tensors.c cp2k/vector.c
            dbcsr/export.c dbcsr/import.c dbcsr/leftover.c dbcsr/product.c)
target_include_directories(salvo_dbcsr_c PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(salvo_dbcsr_c PUBLIC MPI::MPI_C salvo_openmp)
salvo_seal(adapter.o DEPENDS salvo_dbcsr_c $<TARGET_OBJECTS:salvo_dbcsr_c>
           INPUTS $<TARGET_OBJECTS:salvo_dbcsr_c>)

# Only an archive: a shared library would bring a second copy of a static DBCSR.
salvo_for_each_type(typed salvo_dbcsr_ dbcsr/entry)
set(insides dbcsr/insides_hidden.f90)
if(DBCSR_COUNTS_HOLDERS)
  set(insides dbcsr/insides_open.f90)
endif()
add_library(salvo_dbcsr STATIC cp2k/messages.f90 dbcsr/foreign.f90 dbcsr/request.f90
            dbcsr/salvo_dbcsr.f90 ${insides} ${typed} ${CMAKE_CURRENT_BINARY_DIR}/adapter.o)
add_library(salvo::dbcsr ALIAS salvo_dbcsr)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set(external ${DBCSR_LIBRARIES} ${MPI_C_LIBRARIES} ${OpenMP_C_LIBRARIES} -lm)
set_target_properties(salvo_dbcsr PROPERTIES EXPORT_NAME dbcsr Fortran_MODULE_DIRECTORY ${modules}
                      SALVO_EXTERNAL_LIBRARIES "${external}")
target_include_directories(salvo_dbcsr INTERFACE $<BUILD_INTERFACE:${modules}>)
target_compile_options(salvo_dbcsr PUBLIC $<$<COMPILE_LANGUAGE:Fortran>:${DBCSR_MODULE_FLAG}>)
target_link_libraries(salvo_dbcsr PUBLIC salvo ${external})

# The other two forms stand in for routines by gfortran's names.
if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  return()
endif()

set(stand_ins stand_ins/dbcsr.c)
set(of_dbcsr s d c z)
list(TRANSFORM of_dbcsr PREPEND __dbcsr_api_MOD_dbcsr_multiply_)
list(APPEND of_dbcsr __dbcsr_lib_MOD_dbcsr_clear_mempools)
set(of_cp2k "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  list(APPEND stand_ins stand_ins/cp2k.c)
  set(of_cp2k __dm_ls_scf_methods_MOD_density_matrix_trs4 __iterate_matrix_MOD_matrix_sqrt_newton_schulz
      __arnoldi_api_MOD_arnoldi_extremal __arnoldi_vector_MOD_dbcsr_matrix_colvec_multiply
      __cp_dbcsr_contrib_MOD_dbcsr_dot dbm_multiply)
endif()

add_library(salvo_wrap STATIC ${stand_ins})
target_compile_definitions(salvo_wrap PRIVATE SALVO_WRAPS)

# The flags go last in the host's link. Once a routine is wrapped, nothing before them asks for the
# host's own, so -u has the linker take it from an archive that it will not see again.
list(TRANSFORM of_dbcsr PREPEND -Wl,--wrap= OUTPUT_VARIABLE dbcsr_flags)
list(TRANSFORM of_cp2k REPLACE "(.+)" "-Wl,--wrap=\\1,-u,\\1" OUTPUT_VARIABLE cp2k_flags)
set_target_properties(salvo_wrap PROPERTIES SALVO_DBCSR_FLAGS "${dbcsr_flags}"
                      SALVO_CP2K_FLAGS "${cp2k_flags};-Wl,-u,cp2k_get_version")
target_link_libraries(salvo_wrap PRIVATE MPI::MPI_C PUBLIC salvo_dbcsr INTERFACE ${dbcsr_flags})

# The preloaded library holds all of salvo and exports none of it, so no name clashes with the host.
if(DBCSR_IS_SHARED)
  add_library(salvo_preload MODULE ${stand_ins} stand_ins/find_next.c)
  set_target_properties(salvo_preload PROPERTIES LINKER_LANGUAGE Fortran)
  add_dependencies(salvo_preload salvo_dbcsr)
  target_link_libraries(salvo_preload PRIVATE $<TARGET_FILE:salvo_dbcsr> salvo_static MPI::MPI_C
                        ${external} ${CMAKE_DL_LIBS})
  set_property(TARGET salvo_preload APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:salvo_dbcsr>)
  set(exported ${of_dbcsr} ${of_cp2k})
  file(CONFIGURE OUTPUT preload.map CONTENT "{ global: ${exported}; local: *; };\n")
  target_link_options(salvo_preload PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/preload.map)
endif()
