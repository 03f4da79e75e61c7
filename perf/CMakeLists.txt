add_executable(salvo-kernel-bench kernel_bench.c)
target_link_libraries(salvo-kernel-bench PRIVATE salvo_internals)
