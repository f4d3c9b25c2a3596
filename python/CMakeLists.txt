find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
pybind11_add_module(nestgrad_python NO_EXTRAS ${sources})
nestgrad_group_sources(nestgrad_python "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(nestgrad_python PRIVATE nestgrad_static)
# Other modules of the process have their own Eigen and fmt.
target_link_options(nestgrad_python PRIVATE LINKER:--exclude-libs,ALL)
# A conda environment has newer copies of libstdc++ and OpenSSL, which its packages need, and a
# process can hold only one of each. Its Python leads to them through DT_RPATH, which the dynamic
# linker ignores for a module that has the newer DT_RUNPATH.
target_link_options(nestgrad_python PRIVATE LINKER:--disable-new-dtags)
set(package "${CMAKE_CURRENT_BINARY_DIR}/nestgrad")
set_target_properties(nestgrad_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}" NESTGRAD_LOADS_MPI ON)
if(TARGET nestgrad_arrow)
  add_dependencies(nestgrad_python nestgrad_arrow)
endif()

if(SKBUILD)
  set_target_properties(nestgrad_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(TARGET nestgrad_arrow)
    nestgrad_install_arrow(nestgrad/arrow)
    set_property(TARGET nestgrad_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/arrow")
  endif()
  install(TARGETS nestgrad_python DESTINATION nestgrad)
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
