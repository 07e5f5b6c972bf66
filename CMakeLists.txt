# For add_subdirectory() and FetchContent. The wheel is built without this file.
cmake_minimum_required(VERSION 3.25)
project(Syclink LANGUAGES NONE)

if(NOT SYCLINK_EXECUTABLE)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -B "${PROJECT_SOURCE_DIR}/tools/provide_helper.py"
            "${PROJECT_BINARY_DIR}/helper"
    OUTPUT_VARIABLE lines OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" lines "${lines}")
  list(POP_FRONT lines SYCLINK_EXECUTABLE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lines})
endif()
include(cmake/SyclinkConfig.cmake)
if(DEFINED Syclink_FOUND AND NOT Syclink_FOUND)
  message(FATAL_ERROR "${Syclink_NOT_FOUND_MESSAGE}")
endif()
