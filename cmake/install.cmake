include(CMakePackageConfigHelpers)

# Dependencies outside the system's directories, as in a conda environment, are still found.
set_target_properties(nestgrad nestgrad_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(TARGET nestgrad_arrow)
  nestgrad_install_arrow("${CMAKE_INSTALL_LIBDIR}/nestgrad")
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}"
    OUTPUT_VARIABLE to_libraries)
  set_property(TARGET nestgrad_program APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_libraries}/nestgrad")
  set_property(TARGET nestgrad APPEND PROPERTY INSTALL_RPATH "$ORIGIN/nestgrad")
endif()
install(TARGETS nestgrad_program)
install(TARGETS nestgrad EXPORT nestgrad_targets)
install(DIRECTORY include/nestgrad TYPE INCLUDE)
install(FILES cluster/nestgrad-launch.sh TYPE BIN)
install(DIRECTORY cluster DESTINATION "${CMAKE_INSTALL_DATADIR}/nestgrad" USE_SOURCE_PERMISSIONS)
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/nestgrad"
  PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE PATTERN runs EXCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/nestgrad")
install(EXPORT nestgrad_targets NAMESPACE nestgrad:: FILE nestgrad-targets.cmake
  DESTINATION "${package_directory}")
# A program that was written for one release builds with every later one.
write_basic_package_version_file(nestgrad-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/nestgrad-config.cmake "${PROJECT_BINARY_DIR}/nestgrad-config-version.cmake"
  DESTINATION "${package_directory}")
