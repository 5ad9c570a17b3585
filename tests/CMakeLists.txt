find_package(GTest)
if(NOT GTest_FOUND)
    message(STATUS "GoogleTest was not found, so the tests are not built")
    return()
endif()
include(GoogleTest)

add_executable(unit_tests
    unit/campaign_test.cpp
    unit/cases_test.cpp
    unit/core_test.cpp
    unit/planted_test.cpp)
target_link_libraries(unit_tests PRIVATE loadproof_runner rapidcheck GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=1000")

add_test(NAME regressions COMMAND loadproof replay ${PROJECT_SOURCE_DIR}/corpus/regressions)

# The command line is tested from outside, as its users meet it. A file whose tests all skip shows as skipped.
find_program(PYTEST NAMES pytest-3 pytest)
function(add_cli_test name)
    if(NOT PYTEST)
        add_test(NAME cli.${name} COMMAND ${CMAKE_COMMAND} -E echo "pytest was not found: 1 skipped in 0s")
    else()
        add_test(NAME cli.${name} COMMAND ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_${name}.py ${ARGN})
    endif()
    set_tests_properties(cli.${name} PROPERTIES
        ENVIRONMENT "LOADPROOF_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
        SKIP_REGULAR_EXPRESSION "(\n|: )[0-9]+ skipped in [0-9.]+s")
endfunction()

foreach(name check estimate_gguf estimate_safetensors plan real_files usage)
    add_cli_test(${name})
endforeach()
