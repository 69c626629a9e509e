add_library(provider MODULE cq.c hfi1tid.c poll.c post.c qp.c verbs.c)
set_target_properties(provider PROPERTIES
  OUTPUT_NAME "hfi1tid-rdmav${IBVERBS_PABI_VERSION}")
target_link_libraries(provider PRIVATE rdma_core_private PkgConfig::IBVERBS)
install(TARGETS provider LIBRARY DESTINATION lib)
