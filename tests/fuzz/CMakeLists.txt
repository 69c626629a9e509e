# A target replays a corpus, or with HFI1TID_LIBFUZZER is a fuzzer.
option(HFI1TID_LIBFUZZER "Link the fuzz targets to libFuzzer, which needs clang" OFF)

function(fuzz_target name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(hfi1tid-fuzz-${name} EXCLUDE_FROM_ALL ${sources} input.c plausible.c)
  target_link_libraries(hfi1tid-fuzz-${name} PRIVATE ${ARGN})
  if(HFI1TID_LIBFUZZER)
    target_sources(hfi1tid-fuzz-${name} PRIVATE libfuzzer.c)
    target_link_options(hfi1tid-fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(hfi1tid-fuzz-${name} PRIVATE replay.c)
  endif()
endfunction()

fuzz_target(engine sim_host)

# The embedded host without its libc boundary. Unoptimized, it builds in half the time.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ../../embedded/*.c)
list(FILTER sources EXCLUDE REGEX "/(libc|libc_paths|sysfs)\\.c$")
add_library(fuzzed_host OBJECT EXCLUDE_FROM_ALL ${sources} ../sim/random.c ../sim/report.c)
set_target_properties(fuzzed_host PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fuzzed_host PUBLIC embedded/env ../../embedded/env)
target_link_libraries(fuzzed_host PRIVATE engine PUBLIC sanitized PkgConfig::ISAL)
# A copy is meant to fault on a program's null pointer.
set_source_files_properties(../../embedded/copy.c PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=nonnull-attribute,pointer-overflow)
if(NOT HFI1TID_LIBFUZZER)
  target_compile_options(fuzzed_host PRIVATE -O0 -g1)
endif()

fuzz_target(embedded fuzzed_host)
foreach(function arc4random arc4random_uniform calloc cm_post hfi1tid_host_map
    hfi1tid_host_now_ns hfi1tid_host_relax malloc message_receive mmap munmap
    progress_start progress_stop reallocarray timerfd_create)
  target_link_options(hfi1tid-fuzz-embedded PRIVATE LINKER:--wrap=${function})
endforeach()
