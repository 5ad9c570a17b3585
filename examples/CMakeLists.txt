# Two ways to use loadproof from CMake: an installed one, or with -DEXAMPLE_GIT_URL=…, one that is built here.
cmake_minimum_required(VERSION 3.25)
project(admit LANGUAGES C)

if(EXAMPLE_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(loadproof GIT_REPOSITORY ${EXAMPLE_GIT_URL} GIT_TAG ${EXAMPLE_GIT_TAG})
    FetchContent_MakeAvailable(loadproof)
elseif(EXAMPLE_STATIC)
    find_package(loadproof 0.1 REQUIRED COMPONENTS static)
else()
    find_package(loadproof 0.1 REQUIRED)
endif()

add_executable(admit admit.c)
target_link_libraries(admit PRIVATE $<IF:$<BOOL:${EXAMPLE_STATIC}>,loadproof::static,loadproof::loadproof>)
