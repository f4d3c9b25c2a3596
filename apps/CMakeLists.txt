add_executable(nestgrad_program main.cpp)
set_target_properties(nestgrad_program PROPERTIES OUTPUT_NAME nestgrad)
target_link_libraries(nestgrad_program PRIVATE nestgrad_static)
if(TARGET nestgrad_arrow)
  add_dependencies(nestgrad_program nestgrad_arrow)
endif()

# Copies of the scripts in cluster/ find this through PATH, beside the program.
configure_file(../cluster/nestgrad-launch.sh "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nestgrad-launch.sh"
  COPYONLY)
