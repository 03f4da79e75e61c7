salvo_add_unit_test(context RANKS 1 4 LARGE_RANKS 3)
salvo_add_unit_test(device_times ON sim RANKS 1)
salvo_add_unit_test(device_times ON opencl RANKS 1 ENV SALVO_BACKEND=opencl)
