#----------------------------------------------------------------
# Generated CMake target import file.
#----------------------------------------------------------------

# Commands may need to know the format version.
set(CMAKE_IMPORT_FILE_VERSION 1)

# Import target "Scale::scale" for configuration ""
set_property(TARGET Scale::scale APPEND PROPERTY IMPORTED_CONFIGURATIONS NOCONFIG)
set_target_properties(Scale::scale PROPERTIES
  IMPORTED_LOCATION_NOCONFIG "${_IMPORT_PREFIX}/lib/libscale.so"
  IMPORTED_SONAME_NOCONFIG "libscale.so"
  )

list(APPEND _cmake_import_check_targets Scale::scale )
list(APPEND _cmake_import_check_files_for_Scale::scale "${_IMPORT_PREFIX}/lib/libscale.so" )

# Commands beyond this point should not need to know the version.
set(CMAKE_IMPORT_FILE_VERSION)
