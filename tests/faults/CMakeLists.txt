if(NOT TARGET test_support)
  return()
endif()
salvo_add_test(complete RANKS 1 COMMAND ${here}/complete.sh $<TARGET_FILE:salvo_internals>)

add_library(fault_support OBJECT calls.c scene.c)
target_link_libraries(fault_support PUBLIC test_support)

salvo_add_unit_test(disagreement RANKS 4 LINK fault_support)
if(SALVO_WITH_MPI)
  salvo_add_unit_test(garbled_sizes RANKS 4)
  target_link_options(test_garbled_sizes PRIVATE LINKER:--wrap=comm_receive,--wrap=comm_wait)
endif()

add_library(refusal_support OBJECT refusal.c test_allocations.c)
target_link_libraries(refusal_support PUBLIC test_support)
target_link_options(refusal_support INTERFACE
  LINKER:--wrap=pool_acquire,--wrap=pool_ensure_size,--wrap=pool_reserve)

# Links a copy of the library with the heap's functions renamed. The linker's --wrap would also
# catch LIBXSMM and the simulated device.
function(salvo_add_allocation_test name library)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/lib${library}_refusable.a)
  add_custom_command(OUTPUT ${copy} DEPENDS ${library} VERBATIM COMMAND ${CMAKE_OBJCOPY}
    --redefine-sym malloc=refusable_malloc --redefine-sym calloc=refusable_calloc
    --redefine-sym free=refusable_free $<TARGET_FILE:${library}> ${copy})
  add_executable(${name} ${copy})
  target_link_libraries(${name} PRIVATE refusal_support fault_support test_support ${copy} ${library})
endfunction()

salvo_add_allocation_test(test_allocations salvo_internals)
target_link_libraries(test_allocations PRIVATE cpu_support)

# The numbers are the most refusals for each call and kind of memory; 0 is every one. The second is
# for the solvers, whose time grows with the square of their thousands of requests.
set(one_thread ENV OMP_NUM_THREADS=1)
set(on_cpu ${one_thread} COMMAND LAUNCH $<TARGET_FILE:test_allocations> cpu)
salvo_add_test(allocations RANKS 1 ${on_cpu} 0 20)
salvo_add_test(allocations RANKS 4 ${on_cpu} 10 2)
salvo_add_test(all_allocations LARGE_RANKS 1 ${on_cpu} 0 500)
salvo_add_test(all_allocations LARGE_RANKS 4 ${on_cpu} 0 20)
salvo_add_test(allocations ON opencl LARGE_RANKS 1 COMMAND
  $<TARGET_FILE:test_allocations> opencl 0 0 salvo_context_create salvo_multiply)

if(sim IN_LIST backends)
  salvo_add_allocation_test(sim_test_allocations salvo_simulated)
  target_link_libraries(sim_test_allocations PRIVATE sim_support)
endif()
set(on_sim ON sim COMMAND LAUNCH $<TARGET_FILE:sim_test_allocations> cuda)
salvo_add_test(allocations RANKS 1 ${on_sim} 4 1)
salvo_add_test(all_allocations LARGE_RANKS 1 ${one_thread} ${on_sim} 0 12)
salvo_add_test(allocations LARGE_RANKS 4 ${one_thread} ${on_sim} 10 1)
salvo_add_test(gpu_aware_allocations LARGE_RANKS 4 ${one_thread} SIM_GPU_AWARE_MPI=1
  ${on_sim} 12 1 salvo_multiply salvo_matrix_add)
salvo_add_unit_test(cancelling ON cpu sim RANKS 1 4)
