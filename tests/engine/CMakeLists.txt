salvo_add_unit_test(coarsening RANKS 1 2)
