pkg_check_modules(TOOL REQUIRED IMPORTED_TARGET json-c libnl-3.0 libnl-route-3.0 libpcap)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(hfi1tid ${sources})
target_link_libraries(hfi1tid PRIVATE
  PkgConfig::TOOL PkgConfig::IBVERBS Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS hfi1tid RUNTIME DESTINATION bin)

install(FILES hfi1tid.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES completion.bash RENAME hfi1tid
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
