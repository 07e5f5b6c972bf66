# Defines the package's imported targets.
include_guard(GLOBAL)

# Sets Syclink_Compiler_FOUND and, if there is a SYCL compiler, defines Syclink::Runtime.
function(_syclink_add_runtime_target)
  # Before project(), the compiler that CMake will choose is not known.
  if(NOT CMAKE_CXX_COMPILER_LOADED AND NOT CMAKE_C_COMPILER_LOADED
     AND NOT "Compiler" IN_LIST Syclink_FIND_COMPONENTS)
    return()
  endif()
  _syclink_ask("Syclink" --toolchain)
  if(NOT ANSWER_compiler)
    set(Syclink_Compiler_FOUND FALSE PARENT_SCOPE)
    return()
  endif()
  set(Syclink_Compiler_FOUND TRUE PARENT_SCOPE)
  if(NOT TARGET Syclink::Runtime)
    _syclink_escape(ANSWER_include_folder)
    add_library(Syclink::Runtime SHARED IMPORTED GLOBAL)
    set_target_properties(Syclink::Runtime PROPERTIES
      IMPORTED_LOCATION "${ANSWER_runtime_folder}/libsycl.so"
      INTERFACE_INCLUDE_DIRECTORIES "${ANSWER_include_folder}"
      INTERFACE_COMPILE_DEFINITIONS SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
      INTERFACE_COMPILE_FEATURES cxx_std_17)
  endif()
endfunction()

# Defines Syclink::Flags for try_compile(), which accepts imported targets but does not run our
# deferred calls.
function(_syclink_add_flags_target)
  if(TARGET Syclink::Flags)
    return()
  endif()
  set(options)
  if(SYCLINK_DEVICE_TARGETS)
    string(JOIN "," listed ${SYCLINK_DEVICE_TARGETS})
    set(options "--device-targets=${listed}")
  endif()
  _syclink_ask("Syclink::Flags" ${options})
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "IntelLLVM" AND NOT ANSWER_driver_is_sycl)
    message(FATAL_ERROR "Syclink::Flags needs the SYCL compiler as CMAKE_CXX_COMPILER.")
  endif()
  _syclink_escape(ANSWER_compile_line)
  add_library(Syclink::Flags INTERFACE IMPORTED)
  set_target_properties(Syclink::Flags PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${ANSWER_compile_line}>"
    INTERFACE_LINK_OPTIONS "${ANSWER_link_flag};LINKER:-rpath,${ANSWER_runtime_folder}")
endfunction()
