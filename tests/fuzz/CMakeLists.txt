# Every build compiles the target, so that it stays in step. Only scripts/fuzz.sh links it, with
# just the modules that it needs, since sanitized code is slow to build.
add_library(fuzz_target OBJECT readers.cpp)
target_link_libraries(fuzz_target PRIVATE nestgrad_internals nestgrad_zip)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  set(modules base math config distributed checkpoint data)
  list(TRANSFORM modules REPLACE ".+" "../../src/\\0/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${modules})
  list(FILTER sources EXCLUDE REGEX "/arrow/plugin[.]cpp$")
  add_executable(fuzz_readers $<TARGET_OBJECTS:fuzz_target> ${sources})
  target_link_libraries(fuzz_readers PRIVATE $<TARGET_PROPERTY:nestgrad_static,LINK_LIBRARIES>)
  target_compile_definitions(fuzz_readers PRIVATE NESTGRAD_HAS_LIBARCHIVE NESTGRAD_HAS_EXPAT)
  target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
endif()
