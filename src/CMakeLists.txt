# These rooms go into the C libraries too, where none of their names may show. A mutant, though, must be able to replace one.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT LOADPROOF_MEASURE)
    set(CMAKE_CXX_VISIBILITY_PRESET hidden)
endif()
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)

add_room(core
    SOURCES core/arena.cpp core/result.cpp core/size_text.cpp core/text.cpp
    PUBLIC fmt::fmt Threads::Threads)

add_room(io
    SOURCES io/descriptor.cpp io/folder_source.cpp io/interrupt.cpp io/source.cpp io/subfolder.cpp io/text_file.cpp
    PUBLIC loadproof_core)

add_room(formats
    SOURCES
        formats/binary_reader.cpp
        formats/element_types.cpp
        formats/gguf_header.cpp
        formats/gguf_metadata.cpp
        formats/json.cpp
        formats/json_diagnosis.cpp
        formats/json_guard.cpp
        formats/layer_table.cpp
        formats/lfs_pointer.cpp
        formats/model_config.cpp
        formats/module_list.cpp
        formats/plain_header.cpp
        formats/plain_index.cpp
        formats/safetensors_header.cpp
        formats/safetensors_index.cpp
    PUBLIC loadproof_io
    PRIVATE simdjson::simdjson)

add_room(checkpoint
    SOURCES
        checkpoint/checkpoint.cpp
        checkpoint/copies.cpp
        checkpoint/downloads.cpp
        checkpoint/file_names.cpp
        checkpoint/gguf_checkpoint.cpp
        checkpoint/gguf_selection.cpp
        checkpoint/hub_cache.cpp
        checkpoint/left_out.cpp
        checkpoint/model_location.cpp
        checkpoint/modules.cpp
        checkpoint/numbered_names.cpp
        checkpoint/other_weights.cpp
        checkpoint/pipeline.cpp
        checkpoint/safetensors_checkpoint.cpp
        checkpoint/selection.cpp
        checkpoint/shard_file.cpp
    PUBLIC loadproof_formats)

add_room(cache
    SOURCES
        cache/architectures.cpp
        cache/cache.cpp
        cache/cache_shape.cpp
        cache/converted_config.cpp
        cache/model_keys.cpp
        cache/model_types.cpp
    PUBLIC loadproof_formats)

add_room(estimate
    SOURCES
        estimate/adapters.cpp
        estimate/bank_formats.cpp
        estimate/banks.cpp
        estimate/breakdown.cpp
        estimate/conversions.cpp
        estimate/estimate.cpp
        estimate/expert_checks.cpp
        estimate/format_detection.cpp
        estimate/gguf_banks.cpp
        estimate/gguf_blocks.cpp
        estimate/missing_layers.cpp
        estimate/model_cache.cpp
        estimate/safetensors_banks.cpp
        estimate/stored_experts.cpp
        estimate/table_banks.cpp
        estimate/tensor_roles.cpp
    PUBLIC loadproof_cache loadproof_checkpoint)

# libcurl is opened at run time, so only its header is needed.
find_path(CURL_HEADER_FOLDER curl/curl.h REQUIRED)
add_room(remote
    SOURCES
        remote/curl_transport.cpp
        remote/http_client.cpp
        remote/hub_address.cpp
        remote/hub_settings.cpp
        remote/hub_source.cpp
        remote/locate.cpp
        remote/remote_source.cpp
        remote/retry.cpp
        remote/url.cpp
        remote/url_source.cpp
    PUBLIC loadproof_checkpoint
    PRIVATE simdjson::simdjson ${CMAKE_DL_LIBS})
target_include_directories(loadproof_remote SYSTEM PRIVATE ${CURL_HEADER_FOLDER})

add_room(query SOURCES query/model_query.cpp PUBLIC loadproof_estimate loadproof_remote)

add_room(machine SOURCES machine/host_probe.cpp machine/proc_text.cpp PUBLIC loadproof_io)

add_room(plan
    SOURCES
        plan/admission.cpp
        plan/advice.cpp
        plan/allocations.cpp
        plan/plan.cpp
        plan/residency.cpp
        plan/rooms.cpp
        plan/search.cpp
    PUBLIC loadproof_estimate)

add_room(load SOURCES load/expert_reader.cpp load/loader.cpp PUBLIC loadproof_plan)

add_room(report SOURCES report/colour.cpp report/escape.cpp report/json_report.cpp report/text_report.cpp PUBLIC loadproof_plan)

add_subdirectory(capi)

# For bench/. Interposition keeps one file's functions out of another's, so that a mutant of it can be linked over them.
# Workers share the counters, and a branch is counted as a difference of two: one lost count would hide or invent it.
if(LOADPROOF_MEASURE)
    foreach(room core io formats checkpoint cache estimate machine plan load)
        target_compile_options(loadproof_${room} PRIVATE
            -fPIC -fsemantic-interposition -fprofile-instr-generate -fprofile-update=atomic -fcoverage-mapping
            -mllvm -runtime-counter-relocation)
    endforeach()
    target_link_options(loadproof_core INTERFACE -fprofile-instr-generate -fuse-ld=lld-19)
endif()
