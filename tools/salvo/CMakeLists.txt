add_executable(salvo_command
  arguments.c command_multiply.c command_perf.c json.c main.c measure.c outcome.c perf_case.c
  perf_generate.c perf_tokens.c run.c world_$<IF:${SALVO_WITH_MPI},mpi,serial>.c)
set_target_properties(salvo_command PROPERTIES OUTPUT_NAME salvo)
target_link_libraries(salvo_command PRIVATE salvo_static salvo_openmp m
                      $<${SALVO_WITH_MPI}:MPI::MPI_C>)
