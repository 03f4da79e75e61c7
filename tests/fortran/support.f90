! What the tests of the salvo module share.
module support
  use basics
  use salvo
  implicit none

contains

  ! The call failed with that status, and its message has those words.
  subroutine expect_error(stat, status, words)
    integer, intent(in) :: stat, status
    character(*), intent(in) :: words
    call expect(stat == status .and. index(salvo_error_message(), words) > 0, &
                'an error with "'//words//'", not "'//salvo_error_message()//'"')
  end subroutine
end module
