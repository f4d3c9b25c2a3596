# Builds the plug-in that reads Parquet and Feather, if Apache Arrow is found. Arrow is taken from
# the pyarrow package in NESTGRAD_PYARROW or on the prefix path, or else from an installation of it.
option(NESTGRAD_COPY_ARROW "Install the libraries of the pyarrow package beside the plug-in" ON)
if(NOT NESTGRAD_PYARROW)
  unset(NESTGRAD_PYARROW CACHE)
endif()
find_path(NESTGRAD_PYARROW include/parquet/arrow/reader.h PATH_SUFFIXES pyarrow NO_DEFAULT_PATH
  PATHS ${CMAKE_PREFIX_PATH} DOC "The folder of the pyarrow package")
file(GLOB pyarrow_libraries "${NESTGRAD_PYARROW}/libarrow.so.*" "${NESTGRAD_PYARROW}/libparquet.so.*")
if(NOT EXISTS "${NESTGRAD_PYARROW}/__init__.py")
  set(pyarrow_libraries)
  find_package(Parquet 24 QUIET CONFIG)
  if(NOT Parquet_FOUND)
    message(WARNING "Apache Arrow 24 or later was not found, so Parquet and Feather are not read.")
    return()
  endif()
endif()

add_library(nestgrad_arrow MODULE "${PROJECT_SOURCE_DIR}/src/data/arrow/plugin.cpp")
target_include_directories(nestgrad_arrow PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_options(nestgrad_arrow PRIVATE ${NESTGRAD_LIGHT_OPTIMIZATION})
set(plugin_folder "${PROJECT_BINARY_DIR}/arrow")
set_target_properties(nestgrad_arrow PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${plugin_folder}")
if(pyarrow_libraries)
  target_include_directories(nestgrad_arrow SYSTEM PRIVATE "${NESTGRAD_PYARROW}/include")
  target_link_libraries(nestgrad_arrow PRIVATE ${pyarrow_libraries})
  set_target_properties(nestgrad_arrow PROPERTIES
    INSTALL_RPATH "$<IF:$<BOOL:${NESTGRAD_COPY_ARROW}>,$ORIGIN,${NESTGRAD_PYARROW}>")
else()
  target_link_libraries(nestgrad_arrow PRIVATE Parquet::parquet_shared)
  set_target_properties(nestgrad_arrow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
# Every program and library that is built here finds the plug-in through its run path.
list(APPEND CMAKE_BUILD_RPATH "${plugin_folder}")

# Installs the plug-in. The libraries of a pyarrow package go beside it, with their licence, since
# no package manager provides them. scripts/wheel.sh leaves the copying to auditwheel.
function(nestgrad_install_arrow destination)
  install(TARGETS nestgrad_arrow LIBRARY DESTINATION "${destination}")
  if(pyarrow_libraries)
    file(GLOB_RECURSE notices "${NESTGRAD_PYARROW}-*.dist-info/*.txt")
    list(FILTER notices INCLUDE REGEX "(LICENSE|NOTICE)[.]txt$")
    install(FILES ${notices} DESTINATION "${destination}")
    if(NESTGRAD_COPY_ARROW)
      install(FILES ${pyarrow_libraries} DESTINATION "${destination}")
    endif()
  endif()
endfunction()
