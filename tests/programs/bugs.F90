! The same for Fortran, through whichever binding -DBINDING_* picks: bugs NAME [fixed].
program bugs
  use iso_c_binding
#if defined(BINDING_f08)
  use mpi_f08
#elif defined(BINDING_module)
  use mpi
#endif
  implicit none
#if defined(BINDING_header)
  include 'mpif.h'
#endif
  interface
    integer(c_int) function cudaMalloc(address, bytes) bind(c, name='cudaMalloc')
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
  end interface
  type(c_ptr) :: address
  real(c_double), pointer, contiguous :: field(:, :)
  character(len=16) :: name
  logical :: fixed
  integer :: error

  call get_command_argument(1, name)
  fixed = command_argument_count() > 1
  error = cudaMalloc(address, 8_c_size_t * 32 * 32)
  call c_f_pointer(address, field, [32, 32])
  call MPI_Init(error)
  if (fixed) then
    call share(field(:, 2), 32)
  else if (name == 'section') then
    call share(field(2, :), 32) ! section
  else
    call MPI_Bcast(field, 32 * 33, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, error) ! too-small
  end if
  call MPI_Finalize(error)

contains

  ! An explicit shape, as in the usual wrapper around MPI, makes the compiler copy a section that has gaps.
  subroutine share(values, count)
    integer, intent(in) :: count
    real(c_double), intent(inout) :: values(count)
    call MPI_Bcast(values, count, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, error)
  end subroutine
end program
