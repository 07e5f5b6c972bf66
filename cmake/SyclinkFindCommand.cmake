# Sets _syclink_helper to the syclink command: SYCLINK_EXECUTABLE, the one installed with this
# package, or the one on PATH.
# It is not cached: an isolated Python build may reuse its build tree with a new prefix.
unset(_syclink_helper)
if(SYCLINK_EXECUTABLE)
  set(_syclink_helper "${SYCLINK_EXECUTABLE}")
else()
  get_filename_component(_syclink_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  find_program(_syclink_helper syclink PATHS "${_syclink_prefix}/bin" NO_DEFAULT_PATH NO_CACHE)
  find_program(_syclink_helper syclink NO_CACHE)
endif()
