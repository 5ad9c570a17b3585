cmake_minimum_required(VERSION 3.25)
project(loadproof VERSION 0.1.0 DESCRIPTION "Exact memory estimates for LLM checkpoints" LANGUAGES CXX)

option(LOADPROOF_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LOADPROOF_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/toolchain.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(CLI11 REQUIRED)

add_subdirectory(src)
add_subdirectory(props)
add_subdirectory(gpu_checks)
add_subdirectory(fuzz)
add_subdirectory(src/cli)

if(LOADPROOF_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
