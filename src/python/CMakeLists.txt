# The Python package. In the build folder it lies in python/, ready to import.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
set(SALVO_PYTHON_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)

nanobind_add_module(salvo_python NB_SUPPRESS_WARNINGS
  binding/contexts.cpp binding/matrices.cpp binding/module.cpp binding/operations.cpp
  binding/roll_call_$<IF:${SALVO_WITH_MPI},mpi,serial>.cpp binding/session.cpp binding/solvers.cpp)
set(package ${PROJECT_BINARY_DIR}/python/salvo)
set_target_properties(salvo_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH_USE_LINK_PATH ON)
list(FILTER warnings EXCLUDE REGEX prototypes)
target_compile_options(salvo_python PRIVATE ${warnings})

# The archive makes the module one file. It brings its MPI and its OpenMP runtime, as compiled for C.
target_link_libraries(salvo_python PRIVATE salvo_static)
target_link_options(salvo_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(salvo_python PRIVATE SALVO_WITH_OPENMP=${SALVO_WITH_OPENMP}
                           OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
if(SALVO_WITH_MPI)
  target_link_libraries(salvo_python PRIVATE MPI::MPI_C)
endif()
install(TARGETS salvo_python DESTINATION salvo COMPONENT python EXCLUDE_FROM_ALL)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/salvo salvo/*.py* salvo/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/salvo/${module} ${package}/${module} SYMBOLIC)
endforeach()
