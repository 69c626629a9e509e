# The simulator is built only on request, as scripts/test does.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS sim/*.c)
add_executable(hfi1tid-sim EXCLUDE_FROM_ALL ${sources})
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(hfi1tid-sim PRIVATE ${sanitizers} -fno-omit-frame-pointer)
target_link_options(hfi1tid-sim PRIVATE ${sanitizers})
target_include_directories(hfi1tid-sim PRIVATE sim/env ../embedded/env)
target_link_libraries(hfi1tid-sim PRIVATE engine PkgConfig::ISAL)

add_test(NAME sim-named COMMAND hfi1tid-sim named)
# In two halves, for two cores.
add_test(NAME sim-random-1 COMMAND hfi1tid-sim --seed 1 --count 5000 random)
add_test(NAME sim-random-2 COMMAND hfi1tid-sim --seed 5001 --count 5000 random)

# For scripts/bench --cliffs.
find_package(Threads REQUIRED)
add_executable(hfi1tid-load EXCLUDE_FROM_ALL bench/load.c)
target_link_libraries(hfi1tid-load PRIVATE PkgConfig::IBVERBS Threads::Threads)
