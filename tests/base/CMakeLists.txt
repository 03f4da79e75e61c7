salvo_add_unit_test(names RANKS 1)
