add_executable(hfi1tid main.c run.c stats.c)
install(TARGETS hfi1tid RUNTIME DESTINATION bin)
