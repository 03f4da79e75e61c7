salvo_add_unit_test(files RANKS 1 3 4)
salvo_add_unit_test(formats RANKS 1 3 4)
salvo_add_unit_test(saved RANKS 1 3)

add_subdirectory(fuzz)
