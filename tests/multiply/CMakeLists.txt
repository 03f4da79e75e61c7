salvo_add_unit_test(contracts RANKS 1 3 4)

# The argument is the number of products.
salvo_add_unit_test(random_products RANKS 1 ARGS 3000)
salvo_add_unit_test(random_products RANKS 4 6 LARGE_RANKS 2 3 9)
salvo_add_unit_test(random_products ON sim opencl LARGE_RANKS 1 ARGS 300)
salvo_add_unit_test(random_products ON sim RANKS 4 LARGE_RANKS 6 ARGS 80)
salvo_add_unit_test(random_products ON opencl LARGE_RANKS 4 ARGS 80)
