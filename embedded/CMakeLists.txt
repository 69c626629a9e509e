file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(embedded MODULE ${sources})
set_target_properties(embedded PROPERTIES
  OUTPUT_NAME hfi1tid-embedded
  # The data path crosses between engine and host at every step.
  INTERPROCEDURAL_OPTIMIZATION ON)
target_include_directories(embedded PRIVATE env)
target_link_libraries(embedded PRIVATE engine PkgConfig::ISAL)
install(TARGETS embedded LIBRARY DESTINATION lib)

# What libibverbs reads of a device in sysfs. The device number is /dev/null's.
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
sysfs_file(infiniband_verbs/uverbs0/dev 1:3)
sysfs_file(infiniband_verbs/uverbs0/ibdev hfi1tid0)
sysfs_file(infiniband/hfi1tid0/board_id embedded)
sysfs_file(infiniband/hfi1tid0/device/modalias hfi1tid:embedded)
sysfs_file(infiniband/hfi1tid0/node_type "1: CA")
sysfs_file(infiniband/hfi1tid0/ports/1/pkeys/0 0xffff)
install(DIRECTORY "${sysfs}" DESTINATION lib/hfi1tid)
