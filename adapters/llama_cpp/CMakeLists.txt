# $LOADPROOF_PEERS says where scripts/install-peers has put llama.cpp's headers, and scripts/install-engines its build.
if(DEFINED ENV{LOADPROOF_PEERS})
    set(LOADPROOF_PEERS $ENV{LOADPROOF_PEERS} CACHE PATH "What scripts/install-peers printed" FORCE)
endif()
set(headers ${LOADPROOF_PEERS}/llama.cpp-headers)
if(NOT EXISTS ${headers}/include/llama.h OR CMAKE_CROSSCOMPILING OR LOADPROOF_SANITIZED)
    return()
endif()

add_library(llama_cpp_judge_object OBJECT llama_cpp_judge.cpp)
target_include_directories(llama_cpp_judge_object SYSTEM PRIVATE ${headers}/include ${headers}/ggml/include)
target_link_libraries(llama_cpp_judge_object PRIVATE nlohmann_json::nlohmann_json)

set(today ${LOADPROOF_PEERS}/llama.cpp-today)
if(EXISTS ${today}/bin/libllama.so)
    # It opens no GPU, but llama.cpp does not load without CUDA's libraries.
    set(toolkit ${LOADPROOF_PEERS}/nvcc/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/lib)
    add_executable(llama_cpp_judge $<TARGET_OBJECTS:llama_cpp_judge_object>)
    target_link_options(llama_cpp_judge PRIVATE LINKER:--no-as-needed)
    target_link_libraries(llama_cpp_judge PRIVATE ${today}/bin/libllama.so ${today}/bin/libggml-base.so
        ${toolkit}/libcudart.so ${toolkit}/libcublas.so ${today}/extra/libcuda.so.1)
endif()
