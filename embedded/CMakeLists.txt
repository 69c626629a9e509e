file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(embedded MODULE ${sources})
set_target_properties(embedded PROPERTIES
  OUTPUT_NAME hfi1tid-embedded
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hfi1tid"
  # The data path crosses between engine and host at every step.
  INTERPROCEDURAL_OPTIMIZATION ON)
target_include_directories(embedded PRIVATE env)
# Without this a prefetch for writing is one for reading.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(embedded PRIVATE -mprfchw)
endif()
target_link_libraries(embedded PRIVATE engine PkgConfig::ISAL)
install(TARGETS embedded LIBRARY DESTINATION "${libdir}/hfi1tid")

# What programs read of a device in /sys and /dev. With no device number, libibverbs
# reports a failure to open the node, and does not try another in /dev/char.
# sysfs.c supplies the contents of the files that are left empty here.
set(sysfs "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hfi1tid/sysfs")
function(sysfs_file path text)
  file(CONFIGURE OUTPUT "${sysfs}/class/${path}" CONTENT "${text}\n")
endfunction()

set(abi "${CMAKE_SOURCE_DIR}/kernel-abi/hfi1tid-abi.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${abi}")
file(STRINGS "${abi}" abi_version REGEX "define HFI1TID_ABI_VERSION")
string(REGEX MATCH "[0-9]+$" abi_version "${abi_version}")

sysfs_file(infiniband_verbs/abi_version 6)
sysfs_file(infiniband_verbs/uverbs0/abi_version ${abi_version})
sysfs_file(infiniband_verbs/uverbs0/dev 0:0)
sysfs_file(infiniband_verbs/uverbs0/ibdev hfi1tid0)
sysfs_file(infiniband/hfi1tid0/board_id embedded)
sysfs_file(infiniband/hfi1tid0/device/modalias hfi1tid:embedded)
sysfs_file(infiniband/hfi1tid0/node_type "1: CA")
sysfs_file(infiniband/hfi1tid0/ports/1/pkeys/0 0xffff)
sysfs_file(infiniband/hfi1tid0/ports/1/link_layer Ethernet)
sysfs_file(infiniband/hfi1tid0/node_guid "")
sysfs_file(infiniband/hfi1tid0/sys_image_guid "")

file(STRINGS "${abi}" gids REGEX "HFI1TID_GID_TABLE_LEN = ")
string(REGEX REPLACE ".*= ([0-9]+).*" "\\1" gids "${gids}")
math(EXPR last_gid "${gids} - 1")
foreach(index RANGE ${last_gid})
  foreach(folder gids gid_attrs/types gid_attrs/ndevs)
    sysfs_file(infiniband/hfi1tid0/ports/1/${folder}/${index} "")
  endforeach()
endforeach()

set(placeholder hfi1tid-netdev-placeholder)
sysfs_file(infiniband/hfi1tid0/device/net/${placeholder} "")
target_compile_definitions(embedded PRIVATE NETDEV_PLACEHOLDER="${placeholder}")

foreach(node uverbs0 rdma_cm)
  file(CONFIGURE OUTPUT "${sysfs}/dev/infiniband/${node}" CONTENT "")
endforeach()
install(DIRECTORY "${sysfs}" DESTINATION "${libdir}/hfi1tid")
