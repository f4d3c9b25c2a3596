# Compiles each module, that is, each folder of src/ with its subfolders, as one translation unit,
# so that the headers and templates that its sources share are compiled once. Names in anonymous
# namespaces must therefore be unique within a module.
function(nestgrad_group_by_module target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NESTGRAD_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, and warns of the anonymous namespaces in it.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    string(REGEX MATCH "^[a-z]+" module "${relative}")
    # A Highway kernel stands alone, since it includes itself once for each instruction set.
    file(STRINGS "${source}" is_kernel REGEX "foreach_target")
    if(NOT is_kernel)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${module})
    endif()
  endforeach()
endfunction()

# Compiles the given modules with -O1, which takes half the time of -O3. It is meant for modules
# that run once in a job, and not in its steps.
function(nestgrad_optimize_lightly target)
  foreach(module IN LISTS ARGN)
    set_property(SOURCE "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${module}_cxx.cxx"
      APPEND PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endforeach()
endfunction()
