add_executable(salvo-kernel-bench kernel_bench.c)
target_link_libraries(salvo-kernel-bench PRIVATE salvo_internals)

add_executable(salvo-banded banded.c)
target_link_libraries(salvo-banded PRIVATE salvo_static)

add_executable(salvo-fill-in fill_in.c)
target_link_libraries(salvo-fill-in PRIVATE salvo_static)

if(SALVO_WITH_CUDA)
  add_executable(salvo-gpu-kernel-bench gpu_kernel_bench.c)
  target_link_libraries(salvo-gpu-kernel-bench PRIVATE salvo_internals)
endif()
