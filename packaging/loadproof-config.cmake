# loadproof::loadproof is the shared library. COMPONENTS static adds loadproof::static, which needs fmt and simdjson.
include(${CMAKE_CURRENT_LIST_DIR}/loadproof-shared.cmake)

if("static" IN_LIST loadproof_FIND_COMPONENTS)
    include(CMakeFindDependencyMacro)
    enable_language(CXX)
    find_dependency(Threads)
    find_dependency(fmt)
    find_dependency(simdjson)
    include(${CMAKE_CURRENT_LIST_DIR}/loadproof-static.cmake)
    set(loadproof_static_FOUND TRUE)
endif()
