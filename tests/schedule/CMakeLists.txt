salvo_add_unit_test(cannon RANKS 1 4 6 LARGE_RANKS 3 9)
