# It is linked to NVIDIA's own runtime, as other people's programs are. That of CUDA 12 runs on more drivers.
set(CMAKE_CXX_FLAGS "")
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(nvidias_own ${LOADPROOF_CUDA_HEADERS}/nvidia/cuda_runtime/lib)

add_library(each_kind_object OBJECT each_kind.cpp)
target_include_directories(each_kind_object SYSTEM PRIVATE ${LOADPROOF_CUDA_HEADERS}/12)

add_executable(each_kind $<TARGET_OBJECTS:each_kind_object>)
target_link_libraries(each_kind PRIVATE ${nvidias_own}/libcudart.so.12 virtual_driver)
set_target_properties(each_kind PROPERTIES INSTALL_RPATH ${nvidias_own})

# This is what cannot be rehearsed.
if(LOADPROOF_TESTS)
    add_executable(each_kind_static $<TARGET_OBJECTS:each_kind_object>)
    target_link_libraries(each_kind_static PRIVATE
        ${nvidias_own}/libcudart_static.a virtual_driver Threads::Threads ${CMAKE_DL_LIBS} rt)
endif()
