add_folder(. PUBLIC loadproof_runner loadproof_query PRIVATE nlohmann_json::nlohmann_json)

set(LOADPROOF_FUZZING_ENGINE "" CACHE STRING "What to link for libFuzzer's main, such as -fsanitize=fuzzer")
if(LOADPROOF_FUZZING_ENGINE)
    add_executable(loadproof_fuzzer libfuzzer_main.cpp)
    target_link_libraries(loadproof_fuzzer PRIVATE loadproof_fuzz ${LOADPROOF_FUZZING_ENGINE})
endif()
