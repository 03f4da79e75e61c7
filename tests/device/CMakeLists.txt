salvo_add_unit_test(cache RANKS 1)
salvo_add_unit_test(device_defaults ON sim RANKS 1 4 LINK -Wl,--wrap=glob,--wrap=access)
salvo_add_unit_test(device_faults ON sim RANKS 1 ARGS 7)
salvo_add_unit_test(device_faults.each ON sim LARGE_RANKS 1 ARGS 1)
salvo_add_unit_test(device_faults ON sim LARGE_RANKS 4 ARGS 5)
salvo_add_unit_test(device_memory ON sim RANKS 1)
salvo_add_unit_test(mixed_tiles ON sim RANKS 1)
salvo_add_unit_test(mixed_tiles ON opencl LARGE_RANKS 1)
salvo_add_unit_test(places ON sim RANKS 1 LARGE_RANKS 4)
salvo_add_unit_test(places ON opencl LARGE_RANKS 1)
salvo_add_unit_test(scaling ON sim LARGE_RANKS 1 ARGS 3000)
salvo_add_unit_test(scaling ON opencl RANKS 1 ARGS 200000)
salvo_add_unit_test(planted_races ON sim RANKS 1)

if(SALVO_WITH_CUDA OR SALVO_WITH_OPENCL)
  add_executable(check_kernels check_kernels.c) # also for tools/gpu-check
  target_link_libraries(check_kernels PRIVATE salvo_internals)
endif()
salvo_add_test(kernels ON sim RANKS 1 COMMAND $<TARGET_FILE:sim_check_kernels> cuda)
salvo_add_test(kernels ON opencl LARGE_RANKS 1 COMMAND $<TARGET_FILE:check_kernels> opencl)

salvo_add_test(fill_in ON sim LARGE_RANKS 1 COMMAND ${here}/fill_in.sh $<TARGET_FILE:sim_fill_in>)
salvo_add_test(fill_in ON opencl RANKS 1 ENV SALVO_BACKEND=opencl COMMAND
  ${here}/fill_in.sh $<TARGET_FILE:salvo-fill-in>)
