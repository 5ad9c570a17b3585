cmake_minimum_required(VERSION 3.25)
project(loadproof VERSION 0.2.0 DESCRIPTION "Exact memory estimates for LLM checkpoints" LANGUAGES C CXX)

# A project that embeds this one gets the C libraries alone.
option(LOADPROOF_PROGRAM "Build the program and its harness" ${PROJECT_IS_TOP_LEVEL})
option(LOADPROOF_TESTS "Build the tests, with the program" ${PROJECT_IS_TOP_LEVEL})
option(LOADPROOF_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(LOADPROOF_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)

find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
find_package(simdjson REQUIRED GLOBAL)
add_subdirectory(src)

if(LOADPROOF_PROGRAM)
    find_package(nlohmann_json REQUIRED)
    find_package(rapidcheck REQUIRED)
    find_package(CLI11 REQUIRED)
    add_subdirectory(props)
    add_subdirectory(adapters/llama_cpp)
    add_subdirectory(gpu_checks)
    add_subdirectory(fuzz)
    add_subdirectory(cli)
    add_executable(distil EXCLUDE_FROM_ALL bench/opening/distil.cpp)
    target_link_libraries(distil PRIVATE loadproof_runner)
endif()

if(LOADPROOF_PROGRAM AND LOADPROOF_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(LOADPROOF_INSTALL)
    include(cmake/install.cmake)
endif()
