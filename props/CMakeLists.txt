# These five link to nothing of src/, so the estimator cannot agree with a case by sharing a mistake.
add_folder(case PUBLIC fmt::fmt)
add_folder(render PUBLIC loadproof_case)
add_folder(oracle PUBLIC loadproof_render)
add_folder(case_file PUBLIC loadproof_oracle PRIVATE nlohmann_json::nlohmann_json)
add_folder(generate PUBLIC loadproof_case_file rapidcheck)

add_folder(subjects PUBLIC loadproof_generate loadproof_remote loadproof_report PRIVATE nlohmann_json::nlohmann_json)
add_folder(laws PUBLIC loadproof_subjects)
add_folder(runner PUBLIC loadproof_laws PRIVATE nlohmann_json::nlohmann_json)
