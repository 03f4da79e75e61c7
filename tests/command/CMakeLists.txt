salvo_add_test(command RANKS 1 3 COMMAND ${here}/command.sh ${salvo})
salvo_add_test(files RANKS 1 COMMAND ${here}/files.sh ${salvo})
salvo_add_test(locality RANKS 4 COMMAND ${here}/locality.sh ${salvo})
salvo_add_test(foreign RANKS 1 COMMAND ${here}/foreign.sh ${salvo})
