! Fortran: a second entry point, a procedure as an argument, and an OpenMP loop.
! each O0: -O0
! each O2: -O2 -fno-inline -fno-ipa-cp -fno-ipa-sra
! build: gfortran -g -fopenmp {each} {src} -o {out}
! calls: apply_;square_ 1000
! calls: square_ 1400
! calls: add_one_ 30
! calls: add_two_ 20
subroutine square(x, total)
  integer :: x, total
  integer, volatile :: product
  product = x * x
  total = total + mod(product, 7)
end subroutine

subroutine apply(action, total)
  external :: action
  integer :: total, i
  do i = 1, 100
    call action(i, total)
  end do
end subroutine

subroutine add_one(total)
  integer :: total
  total = total + 1
  return
entry add_two(total)
  total = total + 2
end subroutine

program driver
  external :: square
  integer :: total, i
  total = 0
  do i = 1, 10
    call apply(square, total)
  end do
  do i = 1, 30
    call add_one(total)
    if (i > 10) call add_two(total)
  end do
  !$omp parallel do reduction(+:total) num_threads(4)
  do i = 1, 400
    call square(i, total)
  end do
  print *, total
end program
