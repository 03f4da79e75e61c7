salvo_add_unit_test(schedules RANKS 1 4 6 LARGE_RANKS 3 9 12)
