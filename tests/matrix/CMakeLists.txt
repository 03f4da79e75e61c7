salvo_add_unit_test(matrix RANKS 1 3 4)
salvo_add_unit_test(residence ON sim RANKS 4 LARGE_RANKS 1 ARGS ${PROJECT_SOURCE_DIR}/examples/water4)
