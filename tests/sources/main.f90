program main
  interface
    integer function first() bind(c)
    end function
  end interface
  print "(i0)", first()
end program
