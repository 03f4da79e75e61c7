add_executable(salvo-kernel-bench kernel_bench.c)
target_link_libraries(salvo-kernel-bench PRIVATE salvo_internals)

add_executable(salvo-banded banded.c)
target_link_libraries(salvo-banded PRIVATE salvo_static)

add_executable(salvo-fill-in fill_in.c)
target_link_libraries(salvo-fill-in PRIVATE salvo_static)

add_executable(salvo-full-size full_size.c)
target_link_libraries(salvo-full-size PRIVATE salvo_static salvo_openmp m
                      $<${SALVO_WITH_MPI}:MPI::MPI_C>)
target_compile_definitions(salvo-full-size PRIVATE USE_MPI=${SALVO_WITH_MPI})

if(SALVO_WITH_CUDA)
  add_executable(salvo-gpu-kernel-bench gpu_kernel_bench.c)
  target_link_libraries(salvo-gpu-kernel-bench PRIVATE salvo_internals)
endif()
