# kbuild builds the module. This only installs its source, for DKMS.
set(tree "src/hfi1tid-${PROJECT_VERSION}")
install(DIRECTORY ../kernel ../engine ../kernel-abi DESTINATION "${tree}"
  COMPONENT dkms EXCLUDE_FROM_ALL
  FILES_MATCHING PATTERN "*.[ch]" PATTERN Kbuild PATTERN "*.mod.c" EXCLUDE)

configure_file(dkms.conf.in dkms.conf @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/dkms.conf" DESTINATION "${tree}"
  COMPONENT dkms EXCLUDE_FROM_ALL)
