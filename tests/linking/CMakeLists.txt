# What a program that links salvo sees.
salvo_add_test(example.chain RANKS 1 3 COMMAND LAUNCH $<TARGET_FILE:example-chain>)
salvo_add_test(example.density RANKS 1 3 COMMAND LAUNCH $<TARGET_FILE:example-density>)
add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh
         ${PROJECT_SOURCE_DIR}/include/salvo.h $<TARGET_FILE:salvo> $<TARGET_FILE:salvo_static>)
