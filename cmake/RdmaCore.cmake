# The target rdma_core_private: the headers that a provider needs and that no
# binary package ships, arranged as rdma-core's own build arranges them.

set(RDMA_CORE_SOURCE_DIR "" CACHE PATH
  "The unpacked source of the installed rdma-core release")
if(NOT EXISTS "${RDMA_CORE_SOURCE_DIR}/libibverbs/driver.h")
  message(FATAL_ERROR "Set RDMA_CORE_SOURCE_DIR to the source of the installed "
    "rdma-core release, or run scripts/build, which fetches it.")
endif()

file(READ "${RDMA_CORE_SOURCE_DIR}/CMakeLists.txt" project_file)
string(REGEX MATCH "set\\(PACKAGE_VERSION \"([0-9.]+)\"" _ "${project_file}")
set(RDMA_CORE_RELEASE "${CMAKE_MATCH_1}")
string(REGEX MATCH "set\\(IBVERBS_PABI_VERSION \"([0-9]+)\"" _ "${project_file}")
set(IBVERBS_PABI_VERSION "${CMAKE_MATCH_1}")

pkg_check_modules(IBVERBS REQUIRED IMPORTED_TARGET libibverbs)
if(NOT IBVERBS_VERSION MATCHES "\\.${RDMA_CORE_RELEASE}$")
  message(FATAL_ERROR "RDMA_CORE_SOURCE_DIR has rdma-core ${RDMA_CORE_RELEASE}, "
    "but the installed libibverbs is ${IBVERBS_VERSION}.")
endif()

set(private "${CMAKE_BINARY_DIR}/rdma-core-include")
set(uapi "${RDMA_CORE_SOURCE_DIR}/kernel-headers/rdma")
file(GLOB verbs_headers "${RDMA_CORE_SOURCE_DIR}/libibverbs/*.h")
file(COPY ${verbs_headers} "${uapi}/ib_user_ioctl_verbs.h"
  DESTINATION "${private}/infiniband")
file(COPY "${uapi}" "${RDMA_CORE_SOURCE_DIR}/ccan" "${RDMA_CORE_SOURCE_DIR}/util"
  DESTINATION "${private}" FILES_MATCHING PATTERN "*.h")

find_program(PYTHON python3 REQUIRED)
file(MAKE_DIRECTORY "${private}/kernel-abi")
execute_process(
  COMMAND "${PYTHON}" "${RDMA_CORE_SOURCE_DIR}/buildlib/make_abi_structs.py"
    "${uapi}/ib_user_verbs.h" "${private}/ib_user_verbs.new"
  COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE "${private}/ib_user_verbs.new"
  "${private}/kernel-abi/ib_user_verbs.h" ONLY_IF_DIFFERENT)

file(CONFIGURE OUTPUT "${private}/config.h" CONTENT [[
#define HAVE_STATEMENT_EXPR 1
#define HAVE_BUILTIN_TYPES_COMPATIBLE_P 1
#define HAVE_TYPEOF 1
#define VERBS_IOCTL_ONLY 0
#define VERBS_WRITE_ONLY 0
#define SIZEOF_LONG @CMAKE_SIZEOF_VOID_P@
#define IBVERBS_PABI_VERSION @IBVERBS_PABI_VERSION@
#define RDMA_CORE_RELEASE "@RDMA_CORE_RELEASE@"
]] @ONLY)

add_library(rdma_core_private INTERFACE)
target_include_directories(rdma_core_private SYSTEM INTERFACE "${private}")
