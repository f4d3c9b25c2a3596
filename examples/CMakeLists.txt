# The examples are a stand-alone project that uses an installed nestgrad:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
# With -DNESTGRAD_GIT_URL=URL, the project fetches and builds nestgrad instead.
cmake_minimum_required(VERSION 3.21)
project(nestgrad_examples LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(NESTGRAD_GIT_URL)
  set(NESTGRAD_GIT_TAG main CACHE STRING "The commit, tag or branch of nestgrad")
  include(FetchContent)
  FetchContent_Declare(nestgrad GIT_REPOSITORY "${NESTGRAD_GIT_URL}" GIT_TAG "${NESTGRAD_GIT_TAG}")
  FetchContent_MakeAvailable(nestgrad)
elseif(NOT TARGET nestgrad::nestgrad)
  find_package(nestgrad REQUIRED)
endif()

enable_testing()
foreach(example ridge variance_limit matrix_game host)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE nestgrad::nestgrad)
  add_test(NAME example.${example} COMMAND ${example})
  set_tests_properties(example.${example} PROPERTIES
    ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self,vader;OMPI_MCA_ess_singleton_isolated=1")
endforeach()

add_executable(own_model own_model.cpp)
target_link_libraries(own_model PRIVATE nestgrad::nestgrad)
add_test(NAME example.own_model COMMAND own_model list)
set_tests_properties(example.own_model PROPERTIES PASS_REGULAR_EXPRESSION "tanh units")
