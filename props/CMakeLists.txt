add_room(cases
    SOURCES
        cases/bounded_json.cpp
        cases/case_file.cpp
        cases/circumstances_validity.cpp
        cases/decoder_validity.cpp
        cases/draw_circumstances.cpp
        cases/draw_decoder.cpp
        cases/draw_experts.cpp
        cases/draw_launch.cpp
        cases/draw_limits.cpp
        cases/draw_safetensors.cpp
        cases/draw_stored_experts.cpp
        cases/fixed_banks.cpp
        cases/gguf_contents.cpp
        cases/gguf_writer.cpp
        cases/image.cpp
        cases/json_text.cpp
        cases/lineages.cpp
        cases/model_facts.cpp
        cases/recipe.cpp
        cases/render_circumstances.cpp
        cases/render_decoder.cpp
        cases/render_decoder_config.cpp
        cases/render_experts.cpp
        cases/render_gguf.cpp
        cases/render_index.cpp
        cases/render_packaging.cpp
        cases/render_safetensors.cpp
        cases/render_shard.cpp
        cases/render_table.cpp
        cases/shrink.cpp
        cases/traits.cpp
        cases/traits_of.cpp
        cases/true_cache.cpp
        cases/true_plan.cpp
        cases/true_report.cpp
        cases/truth.cpp
        cases/validity.cpp
        cases/write_image.cpp
    PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

add_room(laws
    SOURCES
        laws/bank_laws.cpp
        laws/cache_laws.cpp
        laws/doubt_laws.cpp
        laws/hub_double.cpp
        laws/image_source.cpp
        laws/index_laws.cpp
        laws/judge.cpp
        laws/law.cpp
        laws/ledger.cpp
        laws/plan_laws.cpp
        laws/planted/bank_bugs.cpp
        laws/planted/cache_bugs.cpp
        laws/planted/file_bugs.cpp
        laws/planted/load_bugs.cpp
        laws/planted/plan_bugs.cpp
        laws/planted/planted.cpp
        laws/planted/refusal_bugs.cpp
        laws/planted/remote_bugs.cpp
        laws/planted/type_bugs.cpp
        laws/planted/whole_model_bugs.cpp
        laws/remote_laws.cpp
        laws/report_laws.cpp
        laws/trial.cpp
    PUBLIC loadproof_cases loadproof_load loadproof_remote)

add_room(runner
    SOURCES
        runner/campaign.cpp
        runner/campaign_json.cpp
        runner/campaign_junit.cpp
        runner/campaign_text.cpp
        runner/case_report.cpp
        runner/casebook.cpp
        runner/census.cpp
        runner/finding.cpp
        runner/finding_store.cpp
        runner/generation.cpp
        runner/known_failures.cpp
        runner/orphans.cpp
        runner/rebuild_script.cpp
        runner/replay.cpp
        runner/save_finding.cpp
        runner/stored_case.cpp
        runner/worker.cpp
    PUBLIC loadproof_laws loadproof_report
    PRIVATE rapidcheck nlohmann_json::nlohmann_json)

add_room(outside
    SOURCES
        outside/child.cpp
        outside/lasting.cpp
        outside/llama_cpp.cpp
        outside/one_shot.cpp
        outside/properties.cpp
        outside/protocol.cpp
        outside/suite.cpp
        outside/terms.cpp
    PUBLIC loadproof_runner
    PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(judge)
