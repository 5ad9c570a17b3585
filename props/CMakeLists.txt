# Linked statically where that can be, since every library that is loaded delays every estimate.
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_library(MBEDCRYPTO_LIBRARY NAMES libmbedcrypto.a mbedcrypto REQUIRED)

# These six link to nothing of src/, so the estimator cannot agree with a case by sharing a mistake.
add_folder(case PUBLIC fmt::fmt)
add_folder(render PUBLIC loadproof_case)
add_folder(oracle PUBLIC loadproof_render PRIVATE nlohmann_json::nlohmann_json)
add_folder(manifest PUBLIC loadproof_oracle PRIVATE nlohmann_json::nlohmann_json)
add_folder(case_file PUBLIC loadproof_oracle PRIVATE nlohmann_json::nlohmann_json ${ZSTD_LIBRARY} ${MBEDCRYPTO_LIBRARY})
add_folder(generate PUBLIC loadproof_case_file loadproof_manifest rapidcheck)

add_folder(subjects PUBLIC loadproof_generate loadproof_remote loadproof_registry PRIVATE nlohmann_json::nlohmann_json)
add_folder(capture PUBLIC loadproof_subjects loadproof_query)
add_folder(laws PUBLIC loadproof_capture)
add_folder(runner PUBLIC loadproof_laws PRIVATE nlohmann_json::nlohmann_json)
add_folder(nights PUBLIC loadproof_runner PRIVATE nlohmann_json::nlohmann_json)
