salvo_add_unit_test(coarsening RANKS 1 2)
salvo_add_unit_test(filter RANKS 1)
salvo_add_unit_test(phases ON cpu sim opencl RANKS 1)
