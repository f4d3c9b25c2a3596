find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
pybind11_add_module(nestgrad_python NO_EXTRAS ${sources})
nestgrad_group_sources(nestgrad_python "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(nestgrad_python PRIVATE nestgrad_static)
# Other modules of the process have their own Eigen and fmt.
target_link_options(nestgrad_python PRIVATE LINKER:--exclude-libs,ALL)
set(package "${CMAKE_CURRENT_BINARY_DIR}/nestgrad")
set_target_properties(nestgrad_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}")

if(SKBUILD)
  set_target_properties(nestgrad_python nestgrad_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(TARGET nestgrad_arrow)
    nestgrad_install_arrow(nestgrad/arrow)
    set(packages "lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
    set_property(TARGET nestgrad_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/arrow")
    set_property(TARGET nestgrad_program APPEND PROPERTY INSTALL_RPATH
      "$ORIGIN/../${packages}/site-packages/nestgrad/arrow"
      "$ORIGIN/../${packages}/dist-packages/nestgrad/arrow")
  endif()
  install(TARGETS nestgrad_python DESTINATION nestgrad)
  install(TARGETS nestgrad_program DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  install(PROGRAMS ../cluster/nestgrad-launch.sh DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  return()
endif()

# With these links, PYTHONPATH=build/python imports the package as it stands in the checkout.
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS nestgrad/*.py nestgrad/_modules)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK "${module}" "${package}/${name}" SYMBOLIC)
endforeach()
