add_library(loadproof_cli OBJECT
    cache_flags.cpp
    check.cpp
    check_outputs.cpp
    console.cpp
    estimate.cpp
    flags.cpp
    keep.cpp
    main.cpp
    make.cpp
    model_flags.cpp
    plan.cpp
    plan_flags.cpp
    replay.cpp
    seeds.cpp
    subject_flags.cpp
    suite.cpp
    terms_flags.cpp
    verify.cpp)
target_link_libraries(loadproof_cli PUBLIC loadproof_query loadproof_verify loadproof_fuzz PRIVATE CLI11::CLI11)
# A file with definitions of its own stays out of the batches, which suits the slowest to compile.
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS LOADPROOF_VERSION="${PROJECT_VERSION}")

add_executable(loadproof $<TARGET_OBJECTS:loadproof_cli>)
target_link_libraries(loadproof PRIVATE loadproof_cuda loadproof_fuzz loadproof_query)
