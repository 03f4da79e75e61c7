# What only OpenCL has. It runs on PoCL's device, or on a GPU where there is one. PoCL takes most of a
# minute to compile every kernel, so the tests that need many are large.
salvo_add_test(command ON opencl RANKS 1 COMMAND ${here}/command.sh ${salvo})
salvo_add_unit_test(devices ON opencl LARGE_RANKS 1 4)
salvo_add_unit_test(programs ON opencl RANKS 1 LARGE_RANKS 4)
