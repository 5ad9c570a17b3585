# Built only where scripts/install-peers has put llama.cpp, and $LOADPROOF_PEERS has said where that is.
if(DEFINED ENV{LOADPROOF_PEERS})
    set(LOADPROOF_PEERS $ENV{LOADPROOF_PEERS} CACHE PATH "What scripts/install-peers printed" FORCE)
endif()
set(llama_cpp ${LOADPROOF_PEERS}/llama.cpp)
if(NOT EXISTS ${llama_cpp}/lib/libllama.so OR CMAKE_CROSSCOMPILING OR LOADPROOF_SANITIZED)
    return()
endif()

add_executable(llama_cpp_judge llama_cpp_judge.cpp)
target_include_directories(llama_cpp_judge SYSTEM PRIVATE ${llama_cpp}/include)
# What llama.cpp links to lies beside it, and is newer than the system's.
target_link_libraries(llama_cpp_judge PRIVATE
    nlohmann_json::nlohmann_json ${llama_cpp}/lib/libllama.so ${llama_cpp}/lib/libggml-base.so)
target_link_options(llama_cpp_judge PRIVATE LINKER:--allow-shlib-undefined)

# scripts/judge-llama-cpp builds this against today's llama.cpp. Here it is only for the linter to see.
add_library(llama_cpp_list_tensors OBJECT EXCLUDE_FROM_ALL list_tensors.cpp)
target_include_directories(llama_cpp_list_tensors SYSTEM PRIVATE ${llama_cpp}/include)
