# Queries the syclink command, so that these modules need not know triples or compiler flags.
include_guard(GLOBAL)

# Runs `syclink configure`, and sets ANSWER_<key> in the caller for each key of the reply.
# An error message starts with `subject`.
function(_syclink_ask subject)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  set(question "--driver=${CMAKE_CXX_COMPILER}" "--build-tree=${CMAKE_BINARY_DIR}/CMakeFiles"
    "${arg_UNPARSED_ARGUMENTS}")
  if(SYCLINK_COMPILER)
    list(APPEND question "--compiler=${SYCLINK_COMPILER}")
  endif()
  string(SHA1 id "${question}")
  get_property(known GLOBAL PROPERTY _SYCLINK_REPLY_${id} SET)
  if(NOT known)
    get_property(helper GLOBAL PROPERTY _SYCLINK_HELPER)
    # CMake users set these as CMake variables, but the command reads them from the environment.
    set(environment)
    foreach(name IN ITEMS CUDAToolkit_ROOT ROCM_PATH)
      if(${name})
        list(APPEND environment "${name}=${${name}}")
      endif()
    endforeach()
    if(CUDAToolkit_ROOT)
      list(APPEND environment "CUDA_PATH=${CUDAToolkit_ROOT}")
    endif()
    execute_process(
      COMMAND "${CMAKE_COMMAND}" -E env ${environment} -- "${helper}" configure 1 ${question}
      OUTPUT_VARIABLE reply ERROR_VARIABLE error RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      string(REPLACE "syclink: error: " "" error "${error}")
      string(REPLACE "\n" "\n " error "${error}")
      message(FATAL_ERROR " ${subject}: ${error}")
    endif()
    string(REGEX MATCHALL "syclink: note: [^\n]*" notes "${error}")
    foreach(note IN LISTS notes)
      message(STATUS "${note}")
    endforeach()
    set_property(GLOBAL PROPERTY _SYCLINK_REPLY_${id} "${reply}")
  endif()

  get_property(reply GLOBAL PROPERTY _SYCLINK_REPLY_${id})
  string(REPLACE ";" "\\;" reply "${reply}")
  foreach(key IN ITEMS compiler driver-is-sycl runtime-folder runtime-library target compile-line
                       compile-flag compile-macro link-flag consumer-flag prelink-option obstacle
                       include-folder dropped)
    string(REGEX REPLACE "\n${key} " "\n " values "\n${reply}")
    string(REGEX REPLACE "\n[^ \n][^\n]*|\n$" "" values "${values}")
    string(REGEX REPLACE "^\n " "" values "${values}")
    string(REPLACE "\n " ";" values "${values}")
    string(REPLACE "-" "_" name "${key}")
    set(ANSWER_${name} "${values}" PARENT_SCOPE)
  endforeach()
endfunction()

# Escapes the characters that have a meaning inside a generator expression.
function(_syclink_escape variable)
  string(REGEX REPLACE "([>$])" "$<\\1>" text "${${variable}}")
  string(REPLACE "$<>>" "$<ANGLE-R>" text "${text}")
  string(REPLACE "$<$>" "$<1:$>" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
