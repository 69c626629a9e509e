add_library(provider SHARED cq.c dv.c hfi1tid.c mr.c pd.c poll.c qp.c query.c
  recv.c refusal.c send.c srq.c ud.c)
set(version_script "${CMAKE_CURRENT_SOURCE_DIR}/libhfi1tid.map")
set_target_properties(provider PROPERTIES
  OUTPUT_NAME hfi1tid
  SOVERSION 1
  VERSION "1.0.${PROJECT_VERSION}"
  LINK_DEPENDS "${version_script}")
# libibverbs keeps pointers into a provider for good.
target_link_options(provider PRIVATE
  "LINKER:--version-script=${version_script}" LINKER:-z,nodelete)
target_link_libraries(provider PRIVATE rdma_core_private PkgConfig::IBVERBS)
install(TARGETS provider LIBRARY DESTINATION lib)

# libibverbs loads the same file by this name, so a program that links to the
# library has one copy of it.
set(plugin "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libhfi1tid-rdmav${IBVERBS_PABI_VERSION}.so")
file(MAKE_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
file(CREATE_LINK libhfi1tid.so.1 "${plugin}" SYMBOLIC)
install(FILES "${plugin}" DESTINATION lib)

# The build folder is laid out as an installation is.
set(headers "${CMAKE_BINARY_DIR}/include")
configure_file(hfi1tid_dv.h "${headers}/infiniband/hfi1tid_dv.h" COPYONLY)
configure_file("${CMAKE_SOURCE_DIR}/kernel-abi/hfi1tid-ioctl.h"
  "${headers}/rdma/hfi1tid-ioctl.h" COPYONLY)
target_include_directories(provider PRIVATE "${headers}")
install(DIRECTORY "${headers}/" DESTINATION include)

set(pc_file "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pkgconfig/libhfi1tid.pc")
configure_file(libhfi1tid.pc.in "${pc_file}" @ONLY)
install(FILES "${pc_file}" DESTINATION lib/pkgconfig)
