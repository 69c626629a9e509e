add_library(sanitized INTERFACE)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(sanitized INTERFACE ${sanitizers} -fno-omit-frame-pointer)
target_link_options(sanitized INTERFACE ${sanitizers})

# The simulator is built only on request, as scripts/test does. A fuzz target shares its host.
set(host sim/alloc.c sim/clock.c sim/host.c sim/internals.c sim/lock.c sim/network.c
  sim/random.c sim/report.c)
add_library(sim_host OBJECT EXCLUDE_FROM_ALL ${host})
target_include_directories(sim_host PUBLIC sim/env ../embedded/env)
target_link_libraries(sim_host PRIVATE engine PUBLIC sanitized PkgConfig::ISAL)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" sim/*.c)
list(REMOVE_ITEM sources ${host})
add_executable(hfi1tid-sim EXCLUDE_FROM_ALL ${sources})
target_link_libraries(hfi1tid-sim PRIVATE sim_host)

add_subdirectory(fuzz)
add_subdirectory(soak)

add_test(NAME sim-named COMMAND hfi1tid-sim named)
# In two halves, for two cores.
add_test(NAME sim-random-1 COMMAND hfi1tid-sim --seed 1 --count 5000 random)
add_test(NAME sim-random-2 COMMAND hfi1tid-sim --seed 5001 --count 5000 random)

# For scripts/bench --cliffs.
find_package(Threads REQUIRED)
add_executable(hfi1tid-load EXCLUDE_FROM_ALL bench/load.c)
target_link_libraries(hfi1tid-load PRIVATE PkgConfig::IBVERBS Threads::Threads)

# Tests compile these themselves. This puts them in clang-tidy's list.
add_library(only_linted OBJECT EXCLUDE_FROM_ALL ../examples/program_range.c
  embedded/starve.c embedded/threads.c)
target_include_directories(only_linted PRIVATE "${CMAKE_BINARY_DIR}/include")
target_compile_options(only_linted PRIVATE -UNDEBUG -U_GNU_SOURCE)
add_library(units_linted OBJECT EXCLUDE_FROM_ALL embedded/copy.c embedded/timers.c)
target_include_directories(units_linted PRIVATE ../embedded/env)
