# Each host compiles the engine itself, against its own <host-env.h>.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(engine INTERFACE)
target_sources(engine INTERFACE ${sources})
