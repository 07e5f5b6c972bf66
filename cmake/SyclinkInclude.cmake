# For CMAKE_PROJECT_TOP_LEVEL_INCLUDES: makes an unchanged project use Syclink.
# `syclink cmake-include` prints this file's path.

# The project may call find_package(Syclink) too, and must then get this installation.
set(Syclink_DIR "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "Syclink's CMake package" FORCE)
find_package(Syclink REQUIRED CONFIG)
