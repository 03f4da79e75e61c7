salvo_add_unit_test(context RANKS 1 4 LARGE_RANKS 3)
