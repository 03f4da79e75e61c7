! A failure without `stat` must stop the program, and say why.
program stops
  use salvo
  implicit none
  type(salvo_context) :: context
  call salvo_context_create(context, resize_factor=0.25d0)
end program
