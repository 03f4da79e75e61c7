salvo_add_unit_test(files RANKS 1 4 LARGE_RANKS 3)
salvo_add_unit_test(formats RANKS 1 4 LARGE_RANKS 3)
salvo_add_unit_test(outputs RANKS 1 LINK -Wl,--wrap=openat,--wrap=fsync,--wrap=renameat)
salvo_add_unit_test(saved RANKS 1 3)
salvo_add_unit_test(shared RANKS 1 4 LARGE_RANKS 7 LINK
  -Wl,--wrap=stat,--wrap=comm_file_read,--wrap=comm_file_write,--wrap=comm_broadcast,--wrap=pool_acquire)
salvo_add_test(released RANKS 1 3 COMMAND ${here}/released.sh ${salvo})

add_subdirectory(fuzz)
