salvo_add_unit_test(pool RANKS 1)
