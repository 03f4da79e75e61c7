foreach(name names saved)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE cpu_support test_support salvo_internals)
endforeach()
salvo_add_test(files.names RANKS 1 COMMAND test_names)
salvo_add_test(files.saved RANKS 1 3 COMMAND LAUNCH $<TARGET_FILE:test_saved>)
salvo_add_test(files.command RANKS 1 COMMAND
  ${CMAKE_CURRENT_SOURCE_DIR}/command.sh $<TARGET_FILE:salvo_command>)

add_subdirectory(fuzz)
