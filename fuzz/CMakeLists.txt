add_room(fuzz
    SOURCES
        stored_input.cpp
        targets/case_targets.cpp
        targets/dictionaries.cpp
        targets/disk_seeds.cpp
        targets/disk_target.cpp
        targets/format_targets.cpp
        targets/inputs.cpp
        targets/naive.cpp
        targets/outside_targets.cpp
        targets/remote_targets.cpp
        targets/seeds.cpp
        targets/sketch.cpp
        targets/sketch_seeds.cpp
        targets/target.cpp
        targets/text_targets.cpp
    PUBLIC loadproof_outside loadproof_machine loadproof_query
    PRIVATE nlohmann_json::nlohmann_json)

set(LOADPROOF_FUZZING_ENGINE "" CACHE STRING "What to link for libFuzzer's main, such as -fsanitize=fuzzer")
if(LOADPROOF_FUZZING_ENGINE)
    add_executable(loadproof_fuzzer libfuzzer_main.cpp)
    target_link_libraries(loadproof_fuzzer PRIVATE loadproof_fuzz ${LOADPROOF_FUZZING_ENGINE})
endif()
