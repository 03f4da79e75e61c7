add_executable(salvo-kernel-bench kernel_bench.c)
target_link_libraries(salvo-kernel-bench PRIVATE salvo_internals)

add_executable(salvo-fill-in fill_in.c)
target_link_libraries(salvo-fill-in PRIVATE salvo_static)

add_executable(salvo-full-size full_size.c)
add_executable(salvo-banded banded.c)
foreach(program salvo-full-size salvo-banded)
  target_link_libraries(${program} PRIVATE salvo_static salvo_openmp m
                        $<${SALVO_WITH_MPI}:MPI::MPI_C>)
  target_compile_definitions(${program} PRIVATE USE_MPI=${SALVO_WITH_MPI})
endforeach()

# The source archive leaves out the data.
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/water/cell.tar.xz)
  file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/water/cell.tar.xz
       DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS water/cell.tar.xz)
endif()
add_library(water_matrices OBJECT water_matrices.c)
target_include_directories(water_matrices PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(water_matrices
                           INTERFACE WATER_DATA="${CMAKE_CURRENT_BINARY_DIR}/water.cell")
target_link_libraries(water_matrices PUBLIC m)
add_executable(salvo-water water.c)
target_link_libraries(salvo-water PRIVATE water_matrices salvo_static)
