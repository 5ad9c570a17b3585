add_executable(loadproof
    check.cpp
    console.cpp
    estimate.cpp
    flags.cpp
    main.cpp
    make.cpp
    model_flags.cpp
    plan.cpp
    plan_flags.cpp
    replay.cpp
    subject_flags.cpp)
target_link_libraries(loadproof PRIVATE loadproof_runner loadproof_report CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS LOADPROOF_VERSION="${PROJECT_VERSION}")
