add_executable(example-chain chain.c)
target_link_libraries(example-chain PRIVATE salvo::salvo $<${SALVO_WITH_MPI}:MPI::MPI_C>)
target_compile_definitions(example-chain PRIVATE USE_MPI=${SALVO_WITH_MPI})
