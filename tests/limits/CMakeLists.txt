salvo_add_test(size.elements RANKS 1 COMMAND $<TARGET_FILE:salvo-full-size> elements 500)
salvo_add_test(size.message RANKS 2 COMMAND LAUNCH $<TARGET_FILE:salvo-full-size> message 500)
salvo_add_test(size.rows RANKS 1 COMMAND $<TARGET_FILE:salvo-full-size> rows 500)
salvo_add_test(size.3_million_rows LARGE_RANKS 1 COMMAND $<TARGET_FILE:salvo-full-size> rows)
# A sanitizer needs terabytes of addresses.
if(NOT SALVO_SANITIZE)
  salvo_add_test(memory_limit RANKS 1 COMMAND ${here}/memory_limit.sh ${salvo})
endif()

if(NOT TARGET test_support)
  return()
endif()
add_library(limits_routine OBJECT routine.c)
target_link_libraries(limits_routine PUBLIC test_support)
add_library(limits_mpi_watch OBJECT mpi_watch.c)
target_link_libraries(limits_mpi_watch PUBLIC test_support)

salvo_add_unit_test(size RANKS 1 3 LINK limits_mpi_watch limits_routine)
salvo_add_unit_test(size.block LARGE_RANKS 1 ARGS block)

if(SALVO_WITH_MPI)
  salvo_add_unit_test(traffic RANKS 4 LARGE_RANKS 2 6 LINK limits_mpi_watch)
  salvo_add_unit_test(traffic.memory LARGE_RANKS 36 ENV OMP_NUM_THREADS=1 ARGS memory)
endif()

# The argument is the number of products.
salvo_add_unit_test(numbers RANKS 1 ARGS 400)
salvo_add_unit_test(numbers LARGE_RANKS 4 ARGS 60)
salvo_add_unit_test(numbers ON sim opencl LARGE_RANKS 1 ARGS 60)

salvo_add_unit_test(threads RANKS 1 LARGE_RANKS 4 LINK limits_routine)
salvo_add_unit_test(threads ON sim LARGE_RANKS 1 LINK limits_routine)
foreach(setting OMP_THREAD_LIMIT=1 OMP_THREAD_LIMIT=3 OMP_DYNAMIC=true)
  salvo_add_unit_test(threads.${setting} RANKS 1 ENV ${setting} ARGS any_number_*)
endforeach()
salvo_add_unit_test(threads.serialized RANKS 2 ARGS a_call_may_come_from_another_thread serialized)
if(SALVO_WITH_OPENMP)
  salvo_add_unit_test(refused_threads RANKS 1 ENV OMP_NUM_THREADS=6 OMP_STACKSIZE=16M
                      LINK limits_routine fault_support)
  target_link_options(test_refused_threads PRIVATE LINKER:--wrap=GOMP_parallel)
  target_compile_definitions(test_refused_threads_object PRIVATE _GNU_SOURCE)
endif()

# The argument divides the number of repeats.
salvo_add_unit_test(long_runs RANKS 1 ARGS 10 LINK limits_mpi_watch)
salvo_add_unit_test(long_runs RANKS 2 ARGS 100)
salvo_add_unit_test(long_runs.full LARGE_RANKS 1 ARGS 1)
salvo_add_unit_test(long_runs.tenth LARGE_RANKS 2 ARGS 10)
