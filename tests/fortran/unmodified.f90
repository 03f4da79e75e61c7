! A program that knows nothing of salvo, for the preloaded library and the linker's --wrap. Of its
! two calls, the adapter passes on the second.
program unmodified
  use basics, only: dp, expect
  use dbcsr_api
  use dbcsr_cases
  use mpi
  implicit none
  type(axis) :: m
  type(dbcsr_type) :: a, c
  integer :: provided, error, n

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call dbcsr_init_lib(MPI_COMM_WORLD)
  call use_ranks(MPI_COMM_WORLD)
  m = random_axis()
  n = sum(m%sizes)
  call create(a, m, m, 'N', dbcsr_type_real_8)
  call create(c, m, m, 'N', dbcsr_type_real_8)
  call dbcsr_reserve_all_blocks(a)
  call dbcsr_set(a, 1.0_dp)

  ! The checksum is the sum of squares.
  call dbcsr_multiply('N', 'T', 1.0_dp, a, a, 0.0_dp, c)
  call expect(nint(dbcsr_checksum(c)) == n**4, 'the product')
  call dbcsr_multiply('N', 'T', 1.0_dp, a, a, 0.0_dp, c, first_row=2)
  call expect(nint(dbcsr_checksum(c)) == (n - 1)*n**3, 'the product that is passed on')

  call dbcsr_release(a)
  call dbcsr_release(c)
  call dbcsr_finalize_lib()
  call MPI_Finalize(error)
end program
