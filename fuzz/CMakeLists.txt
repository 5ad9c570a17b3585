add_folder(. PUBLIC loadproof_runner loadproof_query PRIVATE nlohmann_json::nlohmann_json)

# The program writes its seeds where there is no checkout, so they are built into it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS seeds/manifest.txt seeds/disk.txt)
file(READ seeds/manifest.txt manifest_list)
file(READ seeds/disk.txt disk_list)
file(CONFIGURE OUTPUT generated/seed_lists.hpp @ONLY CONTENT [[
#pragma once
inline constexpr const char* manifest_list = R"list(@manifest_list@)list";
inline constexpr const char* disk_list = R"list(@disk_list@)list";
]])
target_include_directories(loadproof_fuzz PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

set(LOADPROOF_FUZZING_ENGINE "" CACHE STRING "What to link for libFuzzer's main, such as -fsanitize=fuzzer")
if(LOADPROOF_FUZZING_ENGINE)
    add_executable(loadproof_fuzzer libfuzzer_main.cpp)
    target_link_libraries(loadproof_fuzzer PRIVATE loadproof_fuzz ${LOADPROOF_FUZZING_ENGINE})
endif()
