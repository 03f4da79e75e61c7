! The ranks of a test, through the `mpi` module's integer handles. The example has mpi_f08's.
module world
  use mpi
  implicit none
  private
  public :: open_world, close_world

contains

  subroutine open_world(comm, rank, ranks)
    integer, allocatable, intent(out) :: comm
    integer, intent(out) :: rank, ranks
    integer :: provided, error
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
    comm = MPI_COMM_WORLD
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Comm_size(comm, ranks, error)
  end subroutine

  subroutine close_world()
    integer :: error
    call MPI_Finalize(error)
  end subroutine
end module
