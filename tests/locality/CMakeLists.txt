salvo_add_unit_test(derive RANKS 1 4 LARGE_RANKS 7 12)
