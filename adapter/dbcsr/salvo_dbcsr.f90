! dbcsr_multiply, done by salvo: the only module of the adapter that a program uses.
module salvo_dbcsr
  use salvo_dbcsr_entry
  implicit none

  interface
    ! Writes the report and frees salvo's memory, which MPI_Finalize does otherwise. Collective.
    subroutine salvo_dbcsr_finalize() bind(C, name='salvo_dbcsr_close_groups')
    end subroutine
  end interface
end module
