salvo_add_unit_test(block_lists RANKS 1 4)
salvo_add_unit_test(block_lists ON sim LARGE_RANKS 1)

salvo_add_unit_test(conversions RANKS 1 4 LARGE_RANKS 3)
salvo_add_unit_test(conversions ON sim LARGE_RANKS 1 2)
salvo_add_unit_test(conversions ON opencl LARGE_RANKS 1)

salvo_add_unit_test(operations RANKS 1 4 LARGE_RANKS 3)
salvo_add_unit_test(operations ON sim RANKS 1 LARGE_RANKS 2)
salvo_add_unit_test(operations ON opencl LARGE_RANKS 1)
