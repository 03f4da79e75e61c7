# The wide sets, for any processor. Sanitizing them too would double a sanitized build's time.
salvo_add_tile_set(tiles_32_bytes_anywhere 32 16 -O0 -Wno-psabi -fno-sanitize=all)
salvo_add_tile_set(tiles_64_bytes_anywhere 64 32 -O0 -Wno-psabi -fno-sanitize=all)
salvo_add_unit_test(kernels RANKS 1 LINK tiles_32_bytes_anywhere tiles_64_bytes_anywhere)
