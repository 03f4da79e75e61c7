salvo_add_unit_test(storage RANKS 1)
