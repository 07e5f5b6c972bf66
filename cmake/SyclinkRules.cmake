# Turns what syclink_enable() recorded into flags and launchers, once the project has been read.
include_guard(GLOBAL)

function(_syclink_schedule)
  cmake_language(DEFER GET_CALL _syclink_imports scheduled)
  if(NOT scheduled)
    cmake_language(DEFER ID _syclink_imports CALL _syclink_note_imported_targets)
  endif()
  get_property(scheduled GLOBAL PROPERTY _SYCLINK_SCHEDULED)
  if(NOT scheduled)
    set_property(GLOBAL PROPERTY _SYCLINK_SCHEDULED TRUE)
    # Deferred twice, so that it also follows the project's own deferred calls.
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
                   CALL cmake_language DEFER CALL _syclink_finish)
  endif()
endfunction()

function(_syclink_finish)
  _syclink_note_imported_targets()
  _syclink_all_targets(targets "${CMAKE_SOURCE_DIR}")
  foreach(target IN LISTS targets)
    _syclink_set_up("${target}")
  endforeach()
endfunction()

function(_syclink_set_up target)
  _syclink_get(imported "${target}" IMPORTED)
  _syclink_get(done "${target}" _SYCLINK_DONE)
  _syclink_get(type "${target}" TYPE)
  if(NOT TARGET "${target}" OR imported OR done OR type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
    return()
  endif()
  set_property(TARGET "${target}" PROPERTY _SYCLINK_DONE TRUE)

  _syclink_dependencies("${target}")
  set(inherited)
  set(unlinked FALSE)
  foreach(library IN LISTS SYCL_LIBRARIES)
    _syclink_set_up("${library}")
    _syclink_get(format "${library}" SYCLINK_PACKAGE_FORMAT)
    if(format GREATER 1)
      message(FATAL_ERROR "${library} was exported in package format ${format}, and this Syclink "
                          "reads up to format 1; upgrade Syclink.")
    endif()
    _syclink_get(device_targets "${library}" SYCLINK_DEVICE_TARGETS)
    _syclink_get(library_type "${library}" TYPE)
    if(device_targets) # not yet, in a cycle of static libraries
      string(JOIN "," listed ${device_targets})
      list(APPEND inherited "--inherit=${library}=${listed}")
      if(library_type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
        set(unlinked TRUE)
      endif()
    endif()
  endforeach()
  list(TRANSFORM LIBRARY_FILES PREPEND "--library=")

  get_property(enabled TARGET "${target}" PROPERTY _SYCLINK_ENABLED)
  set(ANSWER_link_flag)
  if(enabled)
    get_property(options TARGET "${target}" PROPERTY _SYCLINK_OPTIONS)
    get_property(CMAKE_CXX_COMPILER TARGET "${target}" PROPERTY _SYCLINK_DRIVER)
    if(NOT options MATCHES "--device-targets=")
      list(APPEND options ${inherited} ${LIBRARY_FILES})
    endif()
    _syclink_ask("syclink_enable(${target})" ${options})
    _syclink_compile_rules("${target}")
    _syclink_export_rules("${target}" "${type}")
  elseif(type STREQUAL "STATIC_LIBRARY")
    if(unlinked) # it may hold the objects of a SYCL OBJECT library
      set_property(TARGET "${target}" APPEND PROPERTY
        INTERFACE_LINK_OPTIONS "-Wl,--syclink-required")
    endif()
  elseif(inherited)
    _syclink_ask("${target}" --link-only ${inherited})
  else()
    # A large project links the same few libraries everywhere, so ask about each only once.
    get_property(plain GLOBAL PROPERTY _SYCLINK_PLAIN_LIBRARIES)
    list(REMOVE_ITEM LIBRARY_FILES ${plain} "")
    if(LIBRARY_FILES)
      _syclink_ask("${target}" --link-only ${LIBRARY_FILES})
      if(NOT ANSWER_link_flag)
        set_property(GLOBAL APPEND PROPERTY _SYCLINK_PLAIN_LIBRARIES ${LIBRARY_FILES})
      endif()
    endif()
  endif()
  if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    _syclink_link_rules("${target}")
  endif()
endfunction()

function(_syclink_compile_rules target)
  get_property(sources TARGET "${target}" PROPERTY _SYCLINK_SOURCES)
  if(sources)
    _syclink_check_sources("${target}" "${sources}")
    # A source's properties hold for every target of its directory, so name the one that is meant.
    _syclink_escape(ANSWER_compile_flag)
    list(TRANSFORM ANSWER_compile_flag PREPEND "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:")
    list(TRANSFORM ANSWER_compile_flag APPEND ">")
    set_property(SOURCE ${sources} TARGET_DIRECTORY "${target}"
                 APPEND PROPERTY COMPILE_OPTIONS ${ANSWER_compile_flag})
  else()
    _syclink_escape(ANSWER_compile_line)
    set_property(TARGET "${target}" APPEND PROPERTY
      COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${ANSWER_compile_line}>")
  endif()

  # The scanner for C++ modules runs without launchers, and knows no SYCL.
  get_property(scan_chosen TARGET "${target}" PROPERTY CXX_SCAN_FOR_MODULES SET)
  if(NOT scan_chosen)
    set_property(TARGET "${target}" PROPERTY CXX_SCAN_FOR_MODULES OFF)
  endif()
  get_property(driver_id TARGET "${target}" PROPERTY _SYCLINK_DRIVER_ID)
  if(NOT driver_id STREQUAL "IntelLLVM" AND NOT ANSWER_driver_is_sycl)
    # Ours first, so that ccache sees the compiler that really runs.
    get_property(helper GLOBAL PROPERTY _SYCLINK_HELPER)
    get_property(theirs TARGET "${target}" PROPERTY CXX_COMPILER_LAUNCHER)
    set_property(TARGET "${target}" PROPERTY CXX_COMPILER_LAUNCHER "${helper}" compile
      "--compiler=${ANSWER_compiler}" "--driver=${CMAKE_CXX_COMPILER}" -- ${theirs})
  endif()
endfunction()

function(_syclink_check_sources target sources)
  get_property(listed TARGET "${target}" PROPERTY SOURCES)
  list(FILTER listed EXCLUDE REGEX "[.]syclink-stamp[.]o$")
  if(listed MATCHES "\\$<")
    return()
  endif()
  set(known)
  foreach(property IN ITEMS SOURCE_DIR BINARY_DIR)
    get_property(base TARGET "${target}" PROPERTY ${property})
    foreach(source IN LISTS listed)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${base}" NORMALIZE)
      list(APPEND known "${source}")
    endforeach()
  endforeach()
  foreach(source IN LISTS sources)
    if(NOT source IN_LIST known)
      message(FATAL_ERROR "syclink_enable(${target}): ${source} is not one of its sources.")
    endif()
  endforeach()
endfunction()

# None of this holds a path, so it is the same in the build tree and in an installed package.
function(_syclink_export_rules target type)
  set_target_properties("${target}" PROPERTIES
    SYCLINK_DEVICE_TARGETS "${ANSWER_target}"
    SYCLINK_PACKAGE_FORMAT 1
    _SYCLINK_PRELINK_OPTIONS "${ANSWER_prelink_option}")
  set_property(TARGET "${target}" APPEND PROPERTY
    EXPORT_PROPERTIES SYCLINK_DEVICE_TARGETS SYCLINK_PACKAGE_FORMAT)
  get_property(prelink TARGET "${target}" PROPERTY _SYCLINK_PRELINK)
  if(prelink)
    # The g++ that links it will most likely make a position-independent program.
    set_property(TARGET "${target}" PROPERTY POSITION_INDEPENDENT_CODE ON)
    set(files)
    foreach(library IN LISTS SYCL_LIBRARIES)
      _syclink_get(library_type "${library}" TYPE)
      if(library_type MATCHES "^(STATIC|SHARED)_LIBRARY$")
        list(APPEND files "$<TARGET_FILE:${library}>")
      endif()
    endforeach()
    set_property(TARGET "${target}" PROPERTY _SYCLINK_PRELINK_LIBRARIES ${files})
    list(TRANSFORM ANSWER_runtime_library REPLACE ".+" "$<INSTALL_INTERFACE:-l\\0>")
    set_property(TARGET "${target}" APPEND PROPERTY
      INTERFACE_LINK_LIBRARIES ${ANSWER_runtime_library})
  elseif(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_LINK_OPTIONS ${ANSWER_consumer_flag})
  endif()
endfunction()

# Every link gets the launcher: device code can arrive in ways that CMake cannot see, and another
# package's -fsycl must not start the compiler's own device link.
function(_syclink_link_rules target)
  get_property(helper GLOBAL PROPERTY _SYCLINK_HELPER)
  foreach(language IN ITEMS C CXX)
    get_property(theirs TARGET "${target}" PROPERTY ${language}_LINKER_LAUNCHER)
    if(NOT theirs MATCHES "syclink;link;")
      set_property(TARGET "${target}" PROPERTY
        ${language}_LINKER_LAUNCHER ${theirs} "${helper}" link --)
    endif()
  endforeach()
  if(ANSWER_link_flag)
    _syclink_escape(ANSWER_link_flag)
    set_property(TARGET "${target}" APPEND PROPERTY LINK_OPTIONS ${ANSWER_link_flag})
    # CMake, unlike the hook, takes its run path out again on installation.
    set_property(TARGET "${target}" APPEND PROPERTY BUILD_RPATH "${ANSWER_runtime_folder}")
    set_property(TARGET "${target}" PROPERTY LINK_DEPENDS_NO_SHARED OFF)
  endif()
endfunction()

# Called at once, because only a target's own directory may add a step to it.
function(_syclink_add_prelink_step target)
  get_property(helper GLOBAL PROPERTY _SYCLINK_HELPER)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" upper)
    separate_arguments(more UNIX_COMMAND "${CMAKE_CXX_FLAGS_${upper}}")
    list(TRANSFORM more REPLACE ".+" "$<$<CONFIG:${configuration}>:\\0>")
    list(APPEND flags ${more})
  endforeach()
  set(archive "$<TARGET_FILE:${target}>")
  set(libraries "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},_SYCLINK_PRELINK_LIBRARIES>>")
  # A static library is never rebuilt for the libraries that it links, only for its members. This
  # one is empty, and prelinking drops it.
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}-$<CONFIG>.syclink-stamp.o")
  add_custom_command(OUTPUT "${stamp}" COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${libraries}" COMMENT "" VERBATIM)
  target_sources("${target}" PRIVATE "${stamp}")
  # Renamed first, so that a failure leaves no archive that looks finished.
  add_custom_command(TARGET "${target}" POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E rename "${archive}" "${archive}.plain"
    COMMAND "${helper}" prelink "$<TARGET_PROPERTY:${target},_SYCLINK_PRELINK_OPTIONS>"
            "${archive}.plain" -o "${archive}" -- "${flags}" "${libraries}"
    COMMAND "${CMAKE_COMMAND}" -E rm "${archive}.plain"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
