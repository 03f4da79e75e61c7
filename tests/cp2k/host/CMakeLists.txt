# A project that is built like CP2K, and knows nothing of salvo: one library holds the routines, their
# callers and a static DBCSR. .ci/package adds the flags that docs/cp2k.md gives.
cmake_minimum_required(VERSION 3.21)
project(host LANGUAGES C CXX Fortran)

find_package(MPI REQUIRED COMPONENTS C Fortran)
find_package(OpenMP REQUIRED)
find_package(LAPACK REQUIRED)
find_library(DBCSR_ARCHIVE libdbcsr.a REQUIRED)
find_path(DBCSR_MODULES dbcsr_api.mod REQUIRED)

add_library(cp2k ../mock_dbm.c ../mock_host.c ../mock_routines.f90 ../mock_version.c
            ../test_routines.f90 ../../fortran/basics.f90 ../../fortran/dbcsr_cases.f90)
# gfortran looks for modules only where it is told to, and CMake leaves out the system's folders.
target_compile_options(cp2k PRIVATE $<$<COMPILE_LANGUAGE:Fortran>:-I${DBCSR_MODULES}>)
target_link_libraries(cp2k PRIVATE ${DBCSR_ARCHIVE} LAPACK::LAPACK MPI::MPI_C MPI::MPI_Fortran
                      OpenMP::OpenMP_C OpenMP::OpenMP_Fortran)
# Debian's DBCSR is compiled for executables, so in a shared library it must bind to its own names.
target_link_options(cp2k PRIVATE LINKER:-Bsymbolic)

# The library has the main program too.
file(TOUCH ${PROJECT_BINARY_DIR}/empty.f90)
add_executable(host ${PROJECT_BINARY_DIR}/empty.f90)
target_link_libraries(host PRIVATE cp2k)
