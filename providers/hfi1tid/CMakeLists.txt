set(sources cq.c dv.c hfi1tid.c mr.c pd.c poll.c qp.c query.c recv.c refusal.c
  send.c srq.c ud.c)
file(GLOB man_pages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" man/*.[37])

# In an rdma-core tree, with a copy of kernel-abi/ in this folder.
if(COMMAND rdma_shared_provider)
  rdma_shared_provider(hfi1tid libhfi1tid.map 1 1.0.${PACKAGE_VERSION} ${sources})
  target_include_directories(hfi1tid PRIVATE .)
  target_compile_definitions(hfi1tid PRIVATE _GNU_SOURCE
    HFI1TID_VERSION="${PACKAGE_VERSION}" RDMA_CORE_RELEASE="${PACKAGE_VERSION}")
  target_link_libraries(hfi1tid LINK_PRIVATE ${CMAKE_DL_LIBS} -Wl,-z,nodelete)
  publish_headers(infiniband hfi1tid_dv.h)
  publish_headers(rdma kernel-abi/hfi1tid-ioctl.h)
  rdma_pkg_config(hfi1tid libibverbs "${CMAKE_THREAD_LIBS_INIT}")
  rdma_man_pages(${man_pages})
  return()
endif()

add_library(provider SHARED ${sources})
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
install(TARGETS provider LIBRARY DESTINATION "${libdir}")

# libibverbs loads the same file by this name, so a program that links to the
# library has one copy of it. RDMAV_DRIVERS leads to the first link, and
# hfi1tid.driver to the second.
set(plugin "libhfi1tid-rdmav${IBVERBS_PABI_VERSION}.so")
set(built "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
file(MAKE_DIRECTORY "${built}/libibverbs")
file(CREATE_LINK libhfi1tid.so.1 "${built}/${plugin}" SYMBOLIC)
file(CREATE_LINK ../libhfi1tid.so.1 "${built}/libibverbs/${plugin}" SYMBOLIC)
install(FILES "${built}/${plugin}" DESTINATION "${libdir}")
install(DIRECTORY "${built}/libibverbs" DESTINATION "${libdir}")

# Only for the prefix that libibverbs is in; from any other it would make every
# verbs program warn of a provider that cannot be found.
file(CONFIGURE OUTPUT hfi1tid.driver CONTENT "driver hfi1tid\n")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/hfi1tid.driver"
  DESTINATION /etc/libibverbs.d COMPONENT driver EXCLUDE_FROM_ALL)

set(headers "${CMAKE_BINARY_DIR}/include")
configure_file(hfi1tid_dv.h "${headers}/infiniband/hfi1tid_dv.h" COPYONLY)
configure_file("${CMAKE_SOURCE_DIR}/kernel-abi/hfi1tid-ioctl.h"
  "${headers}/rdma/hfi1tid-ioctl.h" COPYONLY)
target_include_directories(provider PRIVATE "${headers}")
install(DIRECTORY "${headers}/" DESTINATION include)

file(RELATIVE_PATH pc_to_prefix "${built}/pkgconfig" "${CMAKE_BINARY_DIR}")
configure_file(libhfi1tid.pc.in "${built}/pkgconfig/libhfi1tid.pc" @ONLY)
install(FILES "${built}/pkgconfig/libhfi1tid.pc" DESTINATION "${libdir}/pkgconfig")

foreach(page ${man_pages})
  string(REGEX MATCH "[0-9]$" section "${page}")
  install(FILES "${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endforeach()
