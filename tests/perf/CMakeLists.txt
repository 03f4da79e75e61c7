if(NOT EXISTS ${PROJECT_SOURCE_DIR}/perf/water/cell.tar.xz)
  salvo_skip_test(water "the source archive leaves out its data")
  return()
endif()

# The same program with results that are slightly wrong, which it must notice.
add_library(wrong_water_object OBJECT ${PROJECT_SOURCE_DIR}/perf/water.c)
target_link_libraries(wrong_water_object PRIVATE water_matrices)
target_compile_definitions(wrong_water_object PRIVATE salvo_multiply=wrong_multiply
                           salvo_density_matrix=wrong_density_matrix)
set_target_properties(wrong_water_object PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(wrong_water wrong_results.c)
target_link_libraries(wrong_water PRIVATE wrong_water_object water_matrices salvo_static)

salvo_add_test(water RANKS 1 COMMAND ${here}/water.sh $<TARGET_FILE:salvo-water>
               $<TARGET_FILE:wrong_water> $<TARGET_FILE:salvo_command>)
