! Implements foreign.h, but for what insides_open.f90 or insides_hidden.f90 does.
module salvo_dbcsr_foreign
  use, intrinsic :: iso_c_binding
  use dbcsr_api
  implicit none
  private
  public :: listed_block, get_layout, values_of, set_pattern, make_general

  type, bind(C) :: c_layout
    integer(c_int) :: communicator, grid_rows, grid_cols
    type(c_ptr) :: ranks
    integer(c_int) :: block_rows, block_cols, rows, cols
    type(c_ptr) :: row_sizes, col_sizes, row_owners, col_owners
    integer(c_int) :: type, symmetry, blocks
    logical(c_bool) :: is_finalized
  end type

  type, bind(C) :: listed_block
    integer(c_int32_t) :: row, col
    integer(c_intptr_t) :: values
  end type

contains

  type(c_ptr) function address_of(array)
    integer, pointer, intent(in) :: array(:)
    address_of = c_null_ptr
    if (size(array) > 0) address_of = c_loc(array(lbound(array, 1)))
  end function

  subroutine get_layout(address, layout) bind(C, name='salvo_dbcsr_get_layout')
    type(c_ptr), value :: address
    type(c_layout), intent(out) :: layout
    type(dbcsr_type), pointer :: matrix
    type(dbcsr_distribution_type) :: distribution
    integer, pointer :: ranks(:, :), row_sizes(:), col_sizes(:), row_owners(:), col_owners(:)
    character :: symmetry
    call c_f_pointer(address, matrix)
    call dbcsr_get_info(matrix, nblkrows_total=layout%block_rows, nfullrows_total=layout%rows, &
                        nblkcols_total=layout%block_cols, nfullcols_total=layout%cols, &
                        row_blk_size=row_sizes, col_blk_size=col_sizes, distribution=distribution, &
                        matrix_type=symmetry)
    call dbcsr_distribution_get(distribution, row_dist=row_owners, col_dist=col_owners, &
                                group=layout%communicator, pgrid=ranks)
    layout%grid_rows = size(ranks, 1)
    layout%grid_cols = size(ranks, 2)
    layout%ranks = c_loc(ranks(lbound(ranks, 1), lbound(ranks, 2)))
    layout%row_sizes = address_of(row_sizes)
    layout%col_sizes = address_of(col_sizes)
    layout%row_owners = address_of(row_owners)
    layout%col_owners = address_of(col_owners)
    ! Both lists are in the order of salvo's enumerators.
    layout%type = findloc([dbcsr_type_real_4, dbcsr_type_real_8, dbcsr_type_complex_4, &
                           dbcsr_type_complex_8], dbcsr_get_data_type(matrix), 1)
    layout%symmetry = index('NSAHK', symmetry) - 1
    layout%blocks = dbcsr_get_num_blocks(matrix)
    layout%is_finalized = logical(dbcsr_valid_index(matrix), c_bool)
  end subroutine

  ! The address that the blocks' offsets count from.
  integer(c_intptr_t) function values_of(matrix)
    type(dbcsr_type), intent(in) :: matrix
    type(c_ptr) :: address
    real(c_float), pointer :: floats(:)
    real(c_double), pointer :: doubles(:)
    complex(c_float), pointer :: complex_floats(:)
    complex(c_double), pointer :: complex_doubles(:)
    values_of = 0
    address = c_null_ptr
    if (dbcsr_get_data_size(matrix) == 0) return
    select case (dbcsr_get_data_type(matrix))
    case (dbcsr_type_real_4)
      floats => dbcsr_get_data_p(matrix, 0.0_c_float)
      address = c_loc(floats(1))
    case (dbcsr_type_real_8)
      doubles => dbcsr_get_data_p(matrix, 0.0_c_double)
      address = c_loc(doubles(1))
    case (dbcsr_type_complex_4)
      complex_floats => dbcsr_get_data_p(matrix, (0.0_c_float, 0.0_c_float))
      address = c_loc(complex_floats(1))
    case (dbcsr_type_complex_8)
      complex_doubles => dbcsr_get_data_p(matrix, (0.0_c_double, 0.0_c_double))
      address = c_loc(complex_doubles(1))
    end select
    values_of = transfer(address, values_of)
  end function

  subroutine set_pattern(address, count, blocks) bind(C, name='salvo_dbcsr_set_pattern')
    type(c_ptr), value :: address
    integer(c_int), value :: count
    type(listed_block), intent(in) :: blocks(count)
    type(dbcsr_type), pointer :: matrix
    call c_f_pointer(address, matrix)
    call dbcsr_clear(matrix)
    if (dbcsr_has_symmetry(matrix)) then
      call dbcsr_reserve_blocks(matrix, min(blocks%row, blocks%col) + 1, &
                                max(blocks%row, blocks%col) + 1)
    else
      call dbcsr_reserve_blocks(matrix, blocks%row + 1, blocks%col + 1)
    end if
    call dbcsr_finalize(matrix)
  end subroutine

  subroutine make_general(address, model_address) bind(C, name='salvo_dbcsr_make_general')
    type(c_ptr), value :: address, model_address
    type(dbcsr_type), pointer :: matrix, model
    call c_f_pointer(address, matrix)
    call c_f_pointer(model_address, model)
    call dbcsr_release(matrix)
    call dbcsr_create(matrix, template=model, matrix_type=dbcsr_type_no_symmetry)
    call dbcsr_finalize(matrix)
  end subroutine
end module
