# The package's version is that of its syclink command. Every release accepts the build files that
# were written for earlier ones.
include("${CMAKE_CURRENT_LIST_DIR}/SyclinkFindCommand.cmake")
execute_process(COMMAND "${_syclink_helper}" --version OUTPUT_VARIABLE PACKAGE_VERSION)
string(REGEX REPLACE "^syclink |\n" "" PACKAGE_VERSION "${PACKAGE_VERSION}")

# If the command gave no version, go on: the package then reports what is wrong with the command.
if(NOT PACKAGE_VERSION OR PACKAGE_FIND_VERSION VERSION_LESS_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
