! Without MPI the communicator stays unallocated, which makes it an absent argument.
module world
  implicit none

contains

  subroutine open_world(comm, rank, ranks)
    integer, allocatable, intent(out) :: comm
    integer, intent(out) :: rank, ranks
    if (allocated(comm)) deallocate (comm)
    rank = 0
    ranks = 1
  end subroutine

  subroutine close_world()
  end subroutine
end module
