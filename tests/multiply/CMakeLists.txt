salvo_add_unit_test(contracts RANKS 1 4 LARGE_RANKS 3)
salvo_add_unit_test(reduction RANKS 2 8 LARGE_RANKS 33)
salvo_add_unit_test(reduction ON sim RANKS 2)

# The argument is the number of products.
salvo_add_unit_test(random_products RANKS 1 ARGS 3000)
salvo_add_unit_test(random_products LARGE_RANKS 2 3 4 ARGS 300)
salvo_add_unit_test(random_products RANKS 6 LARGE_RANKS 9 ARGS 120)
salvo_add_unit_test(random_products ON sim opencl LARGE_RANKS 1 ARGS 200)
salvo_add_unit_test(random_products ON sim RANKS 4 LARGE_RANKS 6 ARGS 30)
salvo_add_unit_test(random_products ON opencl LARGE_RANKS 4 ARGS 30)

salvo_add_unit_test(precision RANKS 1 ARGS 400)
salvo_add_unit_test(precision RANKS 4 ARGS 100)
salvo_add_unit_test(precision ON sim opencl LARGE_RANKS 1 ARGS 100)
