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
    variable_watch(CMAKE_CURRENT_LIST_DIR _syclink_on_list_file)
    variable_watch(CMAKE_FIND_PACKAGE_NAME _syclink_on_find_package)
  endif()
endfunction()

# Records each file and directory as CMake enters it. The SUBDIRECTORIES property is not enough: it
# cannot tell apart the uses of a source folder that is added twice.
function(_syclink_on_list_file variable access folder file)
  if(access STREQUAL "MODIFIED_ACCESS")
    set_property(GLOBAL APPEND PROPERTY _SYCLINK_LIST_FILES "${file}")
    set_property(GLOBAL APPEND PROPERTY _SYCLINK_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
endfunction()

# Schedules a scan of each directory that calls find_package(). Its imported targets may hold SYCL
# code, and only that directory can see them.
function(_syclink_on_find_package variable access)
  get_property(is_finished GLOBAL PROPERTY _SYCLINK_FINISHED)
  if(access STREQUAL "MODIFIED_ACCESS" AND NOT is_finished)
    _syclink_schedule()
  endif()
endfunction()

function(_syclink_finish)
  set_property(GLOBAL PROPERTY _SYCLINK_FINISHED TRUE)
  _syclink_note_imported_targets()
  _syclink_all_directories(directories "${CMAKE_BINARY_DIR}")
  get_property(entered GLOBAL PROPERTY _SYCLINK_DIRECTORIES)
  list(APPEND directories ${entered})
  list(REMOVE_DUPLICATES directories)
  _syclink_note_hidden_directories("${directories}")
  _syclink_note_custom_links("${directories}")
  set(targets)
  foreach(directory IN LISTS directories)
    _syclink_read_languages("${directory}")
    get_directory_property(more DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS more)
      get_property(type TARGET "${target}" PROPERTY TYPE)
      if(type STREQUAL "UTILITY")
        _syclink_note_external_project("${target}")
      elseif(NOT type STREQUAL "INTERFACE_LIBRARY")
        list(APPEND targets "${target}")
      endif()
    endforeach()
  endforeach()

  # A link by g++ or gfortran gets the project's SYCL compiler, which need not be on PATH.
  set(PROJECT_COMPILER_OPTION)
  get_property(has_sycl_language GLOBAL PROPERTY _SYCLINK_SYCL_DRIVERS SET)
  if(has_sycl_language OR SYCLINK_COMPILER)
    _syclink_ask_for_toolchain()
    list(TRANSFORM ANSWER_compiler PREPEND --compiler= OUTPUT_VARIABLE PROJECT_COMPILER_OPTION)
  endif()
  foreach(target IN LISTS targets)
    _syclink_set_up("${target}")
  endforeach()
  _syclink_tag_targets("${targets}")
  _syclink_take_over_device_links("${targets}")
  foreach(target IN LISTS targets)
    _syclink_hook_compiles("${target}")
    _syclink_launch_compiles("${target}")
    get_property(type TARGET "${target}" PROPERTY TYPE)
    if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
      _syclink_launch_link("${target}" ${type})
    elseif(type STREQUAL "STATIC_LIBRARY")
      _syclink_check_link(is_unreached "${target}" ${type})
    endif()
  endforeach()
  _syclink_report_unreached()
endfunction()

# Gives a target its flags, after the SYCL libraries whose device targets it may inherit.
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
    if(device_targets) # In a cycle of static libraries they may not be known yet.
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
    if(unlinked) # It may hold the objects of a SYCL OBJECT library
      set_property(TARGET "${target}" APPEND PROPERTY
        INTERFACE_LINK_OPTIONS "-Wl,--syclink-required")
    endif()
  elseif(inherited)
    _syclink_ask("${target}" --link-only ${PROJECT_COMPILER_OPTION} ${inherited})
  else()
    # A large project links the same few libraries everywhere, so ask about each only once.
    get_property(plain GLOBAL PROPERTY _SYCLINK_PLAIN_LIBRARIES)
    list(REMOVE_ITEM LIBRARY_FILES ${plain} "")
    if(LIBRARY_FILES)
      _syclink_ask("${target}" --link-only ${PROJECT_COMPILER_OPTION} ${LIBRARY_FILES})
      if(NOT ANSWER_link_flag)
        set_property(GLOBAL APPEND PROPERTY _SYCLINK_PLAIN_LIBRARIES ${LIBRARY_FILES})
      endif()
    endif()
  endif()
  if(ANSWER_link_flag AND type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    _syclink_link_rules("${target}")
  endif()
endfunction()

function(_syclink_compile_rules target)
  get_property(sources TARGET "${target}" PROPERTY _SYCLINK_SOURCES)
  if(sources)
    _syclink_check_sources("${target}" "${sources}")
    # A source's properties apply to every target of its directory, so limit them to this target.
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

  # The scanner for C++ modules runs without compiler launchers, and does not understand SYCL.
  get_property(scan_chosen TARGET "${target}" PROPERTY CXX_SCAN_FOR_MODULES SET)
  if(NOT scan_chosen)
    set_property(TARGET "${target}" PROPERTY CXX_SCAN_FOR_MODULES OFF)
  endif()
  get_property(driver_id TARGET "${target}" PROPERTY _SYCLINK_DRIVER_ID)
  set(option "--compiler=${ANSWER_compiler}")
  if(driver_id STREQUAL "IntelLLVM" OR ANSWER_driver_is_sycl)
    set(option --keep-driver)
  endif()
  get_property(type TARGET "${target}" PROPERTY TYPE)
  get_property(prelink TARGET "${target}" PROPERTY _SYCLINK_PRELINK)
  if(prelink OR (option STREQUAL "--keep-driver" AND type MATCHES "^(STATIC|OBJECT)_LIBRARY$"))
    _syclink_turn_off_ipo("${target}")
  endif()
  set_property(TARGET "${target}" PROPERTY _SYCLINK_COMPILER_OPTION "${option}")
endfunction()

# Turns off IPO, with which icpx writes host bitcode. No linker can take such a SYCL object from an
# archive.
function(_syclink_turn_off_ipo target)
  set(properties ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
  list(TRANSFORM properties TOUPPER)
  list(TRANSFORM properties PREPEND INTERPROCEDURAL_OPTIMIZATION_)
  set(was_on FALSE)
  foreach(property IN LISTS properties ITEMS INTERPROCEDURAL_OPTIMIZATION)
    get_property(is_on TARGET "${target}" PROPERTY "${property}")
    if(is_on)
      set_property(TARGET "${target}" PROPERTY "${property}" OFF)
      set(was_on TRUE)
    endif()
  endforeach()
  if(was_on)
    message(STATUS "Syclink: ${target} is built without IPO, which SYCL archives cannot use")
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

# Sets the properties that consumers read. They contain no paths, so they are the same in the build
# tree and in an installed package.
function(_syclink_export_rules target type)
  set_target_properties("${target}" PROPERTIES
    SYCLINK_DEVICE_TARGETS "${ANSWER_target}"
    SYCLINK_PACKAGE_FORMAT 1
    _SYCLINK_PRELINK_OPTIONS "${ANSWER_prelink_option}")
  set_property(TARGET "${target}" APPEND PROPERTY
    EXPORT_PROPERTIES SYCLINK_DEVICE_TARGETS SYCLINK_PACKAGE_FORMAT)
  get_property(prelink TARGET "${target}" PROPERTY _SYCLINK_PRELINK)
  if(prelink)
    # Consumers may link it with g++, which usually makes position-independent programs.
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

function(_syclink_link_rules target)
  _syclink_escape(ANSWER_link_flag)
  set_property(TARGET "${target}" APPEND PROPERTY LINK_OPTIONS ${ANSWER_link_flag})
  _syclink_append_run_path("${target}" "${ANSWER_runtime_folder}")
  set_target_properties("${target}" PROPERTIES
    LINK_DEPENDS_NO_SHARED OFF _SYCLINK_HAS_LINK_FLAGS TRUE)
endfunction()

# CMake adds the run path, and not our hook, because CMake removes it again on installation.
function(_syclink_append_run_path target folder)
  set_property(TARGET "${target}" APPEND PROPERTY BUILD_RPATH "${folder}")
  # An editable install of scikit-build-core stays on this machine. It may run from the build
  # folder, where a run path that is relative to site-packages leads nowhere.
  if(SKBUILD_STATE STREQUAL "editable")
    set_property(TARGET "${target}" APPEND PROPERTY INSTALL_RPATH "${folder}")
  endif()
endfunction()

# Adds the step that prelinks an archive. It cannot be deferred, because only a target's own
# directory may add a step to it.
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
  # CMake rebuilds a static library only when a member changes, not when a library that it links
  # does. So this empty member depends on those libraries. Prelinking drops it.
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}-$<CONFIG>.syclink-stamp.o")
  add_custom_command(OUTPUT "${stamp}" COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${libraries}" COMMENT "" VERBATIM)
  target_sources("${target}" PRIVATE "${stamp}")
  # The archive is renamed first, so that a failure leaves no archive that looks finished.
  add_custom_command(TARGET "${target}" POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E rename "${archive}" "${archive}.plain"
    COMMAND "${helper}" prelink "$<TARGET_PROPERTY:${target},_SYCLINK_PRELINK_OPTIONS>"
            "${archive}.plain" -o "${archive}" -- "${flags}" "${libraries}"
    COMMAND "${CMAKE_COMMAND}" -E rm "${archive}.plain"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
