cmake_minimum_required(VERSION 3.21)
project(hfi1tid VERSION 0.1.0 LANGUAGES C)

option(HFI1TID_WERROR "Treat compiler warnings as errors" OFF)
option(HFI1TID_TSAN "Build with ThreadSanitizer, for programs that are built with it" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HFI1TID_WERROR})

# The build folder is laid out as an installation is, and either can be moved:
# the tool finds the libraries from its own path.
include(GNUInstallDirs)
file(RELATIVE_PATH libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/${libdir}")

include_directories("${CMAKE_SOURCE_DIR}")
add_compile_definitions(_GNU_SOURCE HFI1TID_VERSION="${PROJECT_VERSION}"
  HFI1TID_LIBDIR="${libdir}")
add_compile_options(-Wall -Wextra -Wshadow -Wmissing-prototypes
  -Wno-unused-parameter -Wno-psabi -Wno-missing-field-initializers -fno-strict-aliasing)
add_link_options(-Wl,-z,defs)
if(HFI1TID_TSAN)
  # It ignores fences, and warns of each. Ours only keep wake-ups from being lost.
  add_compile_options(-fsanitize=thread -Wno-tsan)
  add_link_options(-fsanitize=thread -Wno-tsan)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
include(cmake/RdmaCore.cmake)

add_subdirectory(engine)
add_subdirectory(providers/hfi1tid)
add_subdirectory(embedded)
add_subdirectory(tools)
add_subdirectory(kernel)

enable_testing()
add_subdirectory(tests)
