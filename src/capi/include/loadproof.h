/* loadproof: memory estimates for LLM checkpoints that are exact or refused. MIT licence.
 *
 * Each call returns NULL and a result, or a refusal and no result. Either is the caller's to free, is read-only, and
 * owns all that it points to. Pass it back by the pointer that you got: a copy of the struct is an invalid_argument.
 * Any thread may call anything, and threads may share a result. No exception gets out.
 *
 * Structs grow only at their end. Zero one that you pass and set its struct_size: zero is every field's default. In one
 * that you get, struct_size says which fields this library has. Words are those of the command line and its JSON.
 * On Windows, every path and text is UTF-8.
 */
#ifndef LOADPROOF_H
#define LOADPROOF_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if !defined(_WIN32)
#define LOADPROOF_API __attribute__((visibility("default")))
#elif defined(LOADPROOF_BUILDS_THE_LIBRARY)
#define LOADPROOF_API __declspec(dllexport)
#else
#define LOADPROOF_API __declspec(dllimport)
#endif

#ifdef __GNUC__
#define LOADPROOF_CALL LOADPROOF_API __attribute__((warn_unused_result))
#else
#define LOADPROOF_CALL LOADPROOF_API
#endif

/* A count that may be absent. Passed in, that asks for the default, and its value must be zero. Handed out, it is
 * unknown, which is not zero. Sizes are in bytes. */
typedef struct loadproof_count {
    bool is_set;
    uint64_t value;
} loadproof_count;

typedef struct loadproof_refusal {
    size_t struct_size;
    const char* code;    /* A refusal code, such as "missing_file"; or "invalid_argument" or "internal_error". */
    const char* file;    /* Empty where it is about none. */
    const char* message; /* It may quote a checkpoint: escape it before it reaches a terminal or a page. */
} loadproof_refusal;

typedef struct loadproof_estimate_options {
    size_t struct_size;
    bool sizes_only;
    bool is_table;                 /* The path is that of a layer-type table in JSON. */
    const char* layout;            /* "uniform" or "compact" */
    const char* variant;           /* Such as "fp16" */
    const char* bank_format;       /* Such as "nvfp4", in place of the one that is detected */
    const char* const* companions; /* As --with: projectors, adapters and draft models */
    size_t companion_count;
    loadproof_count http_timeout_ms;

    /* No cache is counted unless the context is set. That is in tokens over all sequences, and a set zero is the
     * trained context. The rest are llama.cpp's settings. */
    loadproof_count context;
    loadproof_count parallel;
    loadproof_count ubatch_size;
    const char* cache_type_k;
    const char* cache_type_v;
    bool kv_unified;
    bool swa_full;
    loadproof_count cache_bytes; /* The cache's size, in place of any rule */

    /* As --engine. Any but "banks" sizes the cache by `flags`, such as "--context=8k", and takes none of the above. */
    const char* engine;
    const char* const* flags;
    size_t flag_count;
} loadproof_estimate_options;

/* An MoE model's expert geometry. Each list has a ggml type id for each layer. */
typedef struct loadproof_table {
    size_t struct_size;
    uint64_t hidden;
    uint64_t intermediate;
    uint64_t experts;
    size_t layer_count;
    const int32_t* gate_types; /* NULL where the experts are ungated */
    const int32_t* up_types;
    const int32_t* down_types;
} loadproof_table;

/* Layer L's bank of component C takes experts * strides[L * component_count + C] bytes. */
typedef struct loadproof_banks {
    size_t struct_size;
    const char* format;
    uint64_t experts;
    uint64_t payload_bytes;
    uint64_t total_bytes;
    size_t component_count;
    const char* const* components; /* Such as "gate_up" and "down" */
    size_t layer_count;
    const uint64_t* layer_numbers; /* As in the checkpoint */
    const uint64_t* layer_bytes;
    const uint64_t* strides;
} loadproof_banks;

typedef struct loadproof_cache {
    size_t struct_size;
    uint64_t kv_bytes;
    uint64_t state_bytes;
    uint64_t total_bytes;
    loadproof_count context; /* These three are absent where the size was stated. */
    loadproof_count parallel;
    loadproof_count build; /* Of llama.cpp */
} loadproof_cache;

typedef struct loadproof_estimate {
    size_t struct_size;
    const char* format;           /* "safetensors", "gguf" or "table" */
    loadproof_count weight_bytes; /* Absent for a table */
    loadproof_count tensor_bytes; /* Absent where no header was read */
    const char* banks_status;     /* "sized", "dense" or "unsized" */
    const loadproof_banks* banks; /* NULL unless sized */
    const loadproof_cache* cache; /* NULL unless asked for */
    size_t file_count;
    const char* const* file_paths;
    const uint64_t* file_bytes;
    size_t warning_count;
    const char* const* warning_codes;
    const char* const* warning_messages;
    const char* json; /* All that `loadproof estimate --json` prints */
    size_t doubt_count;
    const char* const* doubts; /* The warning codes that say a launch may need more, such as "adapter_alone" */
} loadproof_estimate;

/* The library never opens a GPU: pass what your own context reports. Without that, the device's room is unknown. */
typedef struct loadproof_plan_options {
    size_t struct_size;
    loadproof_count device_free;
    loadproof_count device_total; /* By default, the free figure */
    loadproof_count device_granule;
    bool no_device;
    bool unified;
    bool no_probing; /* The host's free memory is then unknown unless it is stated. */
    loadproof_count host_free;
    loadproof_count host_page;

    loadproof_count reserve;      /* By default 1 GiB or 1/32 of the total, if that is more; unified, 4 GiB or 1/10 */
    loadproof_count limit;        /* A cap on the device's room, or with no_device on the host's */
    loadproof_count host_reserve; /* By default 3 GiB */
    loadproof_count pin_budget;   /* By default the host's room */
    const char* experts;          /* "auto"; "device", with the other weights; or "host", in banks */
    loadproof_count slots;
    uint64_t staging_slots;

    /* "context" for the largest that fits, from an estimate with a context of 256. "parallel" for the most sequences,
     * from an estimate of one. Launch with what the plan's cache then says. */
    const char* grow;

    const char* const* accepted; /* As --accept: the doubts that are not to keep a plan from fitting */
    size_t accepted_count;
    const char* const* flags; /* The launch's flags, such as "--slots=4" or "--os=windows". They outrank the fields. */
    size_t flag_count;

    /* As --engine. For any but "banks", `flags` are that engine's, such as "-ngl=20" or "--fit". Of the fields above it
     * takes device_free, host_free, no_probing, unified, reserve, host_reserve and accepted. It needs one or both of:
     */
    const char* engine;
    const char* gpus;              /* As --gpu, such as "2xrtx3090" */
    const uint64_t* device_memory; /* As --device-memory: one size for each GPU. device_free stands for a single one. */
    size_t device_count;
} loadproof_plan_options;

typedef struct loadproof_pool {
    size_t struct_size;
    const char* name; /* "device", "device1" and so on; "host", "unified", "pinned" or "commit" */
    uint64_t need_bytes;
    loadproof_count room_bytes;
    uint64_t shortfall_bytes;
} loadproof_pool;

typedef struct loadproof_allocation {
    size_t struct_size;
    const char* name;
    const char* pool; /* A device's, "pinned" or "pageable" */
    uint64_t bytes;
    uint64_t charged_bytes;
    const char* purpose;   /* Such as "weights", "cache" or "compute" */
    const char* certainty; /* "exact", or "at_most" for an upper bound */
} loadproof_allocation;

typedef struct loadproof_plan {
    size_t struct_size;
    bool fits;
    const char* verdict; /* "fits", "does_not_fit" or "undecided" */
    size_t pool_count;
    const loadproof_pool* const* pools;
    size_t allocation_count;
    const loadproof_allocation* const* allocations;
    bool has_host_banks;
    size_t pinned_layer_count;
    const uint64_t* pinned_layers;
    size_t pageable_layer_count;
    const uint64_t* pageable_layers;
    uint64_t pinned_bytes;
    uint64_t registrations;
    const loadproof_cache* cache; /* The estimate's, or what it has grown to */
    size_t would_fit_count;
    const char* const* would_fit_changes; /* For a denial: what would each make it fit, such as "shorter_context" */
    const char* const* would_fit_flags;   /* The same as flags, such as "--context 8192" */
    uint64_t reserve_bytes;               /* Left for compute buffers and the engine's own context */
    const char* text;                     /* All that `loadproof plan` prints, safe for a terminal */
    const char* json;
    size_t doubt_count;
    const char* const* doubts; /* Those that were not accepted. With any, the plan is undecided at best. */
    size_t advice_count;
    const char* const* advice; /* Sentences for the user, such as that a flag changed nothing */
    size_t command_count;
    const char* const* command; /* The engine's own, with every choice spelt out. The default engine has none. */
    size_t unplanned_count;
    const char* const* unplanned; /* A server's flags that have no rule. With any, it is undecided at best. */
} loadproof_plan;

/* Such as "0.3.0". */
LOADPROOF_API const char* loadproof_version(void);

/* `model` is a folder, an index, a shard or part, hf:owner/name or a URL. In each call, `options` may be NULL. */
LOADPROOF_CALL const loadproof_refusal* loadproof_estimate_path(const char* model,
                                                                const loadproof_estimate_options* options,
                                                                const loadproof_estimate** estimate);

LOADPROOF_CALL const loadproof_refusal* loadproof_estimate_table(const loadproof_table* table,
                                                                 const loadproof_estimate_options* options,
                                                                 const loadproof_estimate** estimate);

/* A launch that does not fit is a plan, not a refusal: look at `fits`. */
LOADPROOF_CALL const loadproof_refusal* loadproof_plan_launch(const loadproof_estimate* estimate,
                                                              const loadproof_plan_options* options,
                                                              const loadproof_plan** plan);

/* The same for the words of a command of `llama-server` or `vllm serve`, which names its own engine and models. It is
 * read, and never run. `options` gives the machine, as for an engine, and its `flags` may be only a machine's. */
LOADPROOF_CALL const loadproof_refusal* loadproof_plan_command(const char* const* words, size_t word_count,
                                                               const loadproof_plan_options* options,
                                                               const loadproof_plan** plan);

/* Each takes NULL too, and leaves a copy alone. */
LOADPROOF_API void loadproof_free_refusal(const loadproof_refusal* refusal);
LOADPROOF_API void loadproof_free_estimate(const loadproof_estimate* estimate);
LOADPROOF_API void loadproof_free_plan(const loadproof_plan* plan);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
