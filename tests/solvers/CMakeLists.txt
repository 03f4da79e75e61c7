salvo_add_unit_test(solvers RANKS 1 3 LARGE_RANKS 4)
salvo_add_unit_test(solvers ON sim LARGE_RANKS 1 4)
salvo_add_unit_test(solvers ON opencl LARGE_RANKS 1)
