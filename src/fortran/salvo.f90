! salvo for Fortran: the only module that a program uses. docs/api.md lists its routines.
!
! A handle stays the same when its matrix changes, so results are `intent(in)` too. That is what
! lets one matrix be both an operand and the result without breaking Fortran's aliasing rules.
module salvo
  use salvo_arguments, only: salvo_range
  use salvo_blocks
  use salvo_constants
  use salvo_contexts
  use salvo_conversions
  use salvo_distributions
  use salvo_errors, only: salvo_error_message
  use salvo_files
  use salvo_locality
  use salvo_matrices
  use salvo_operations
  use salvo_solvers
  use salvo_statistics
  use salvo_vectors
  implicit none
  private :: find_by_position, find_by_index
end module
