find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS worker/*.c)
add_executable(hfi1tid-soak EXCLUDE_FROM_ALL ${sources})
target_include_directories(hfi1tid-soak PRIVATE "${CMAKE_BINARY_DIR}/include")
target_link_libraries(hfi1tid-soak PRIVATE
  provider rdmacm PkgConfig::IBVERBS Threads::Threads)
