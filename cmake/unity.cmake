# Compiles a target's sources as one translation unit for each folder of `root`, with that folder's
# subfolders, so that the headers and templates that they share are compiled once. Names in
# anonymous namespaces must therefore be unique within such a folder.
function(nestgrad_group_sources target root)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NESTGRAD_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, and warns of the anonymous namespaces in it.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${root}" OUTPUT_VARIABLE relative)
    # The two largest problems stand apart, or their module would take minutes to compile.
    string(REGEX MATCH "^problems/(mixture|portfolio)|^[a-z]+" folder "${relative}")
    string(REPLACE "/" "_" folder "${folder}")
    # A Highway kernel stands alone, since it includes itself once for each instruction set.
    file(STRINGS "${source}" is_kernel REGEX "foreach_target")
    if(NOT is_kernel)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()

# -O1 compiles much faster than -O3. It is meant for code that takes no part in a solver's steps,
# and that evaluates no Eigen expression, since the linker may give its slow copy to a step too.
set(NESTGRAD_LIGHT_OPTIMIZATION $<$<NOT:$<CONFIG:Debug>>:-O1>)

# Applies that to some of the units that nestgrad_group_sources has made.
function(nestgrad_optimize_lightly target)
  foreach(folder IN LISTS ARGN)
    set(unit "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${folder}_cxx.cxx")
    set_property(SOURCE "${unit}" APPEND PROPERTY COMPILE_OPTIONS ${NESTGRAD_LIGHT_OPTIMIZATION})
  endforeach()
endfunction()
