    ! The arguments that the solvers share.
    real(c_double), intent(in), optional :: eps, tolerance, max_occupancy
    integer, intent(in), optional :: max_iterations
    procedure(salvo_progress_callback), optional :: on_progress
    type(salvo_solver_result), intent(out), optional :: result
    integer, intent(out), optional :: stat
