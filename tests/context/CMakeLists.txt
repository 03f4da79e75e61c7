salvo_add_unit_test(context RANKS 1 3 4)
