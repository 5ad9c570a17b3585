#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace loadproof {

enum class Code : std::uint8_t {
    no_weights,
    missing_file,
    not_a_file,
    unsafe_path,
    malformed_index,
    malformed_header,
    truncated,
    lfs_pointer,
    unfinished_download,
    mismatch,
    unknown_type,
    incomplete_metadata,
    unsupported,
    ambiguous,
    overflow,
    over_limit,
    io_error,
    out_of_memory,
};

[[nodiscard]] std::string_view name_of(Code code);

// Why there is no number. The message names the file, what was expected and found, and what to do.
struct Refusal {
    Code code;
    std::string file;
    std::string message;
    bool is_the_engines_own = false;  // The engine would reject the launch, so it is not for want of a rule.
};

// Something that the user should know, and that leaves the number exact.
struct Warning {
    std::string_view code;
    std::string message;
};

template <class T>
using Result = std::expected<T, Refusal>;
using Refused = std::unexpected<Refusal>;

[[nodiscard, gnu::cold]] Refused vrefuse(Code code, std::string_view file, fmt::string_view cause,
                                         fmt::format_args arguments);

// The message is "FILE: CAUSE. REMEDY", with the remedy that goes with the code.
template <class... Arguments>
[[nodiscard]] Refused refuse(Code code, std::string_view file, fmt::format_string<const Arguments&...> cause,
                             const Arguments&... arguments) {
#if FMT_VERSION >= 100000
    return vrefuse(code, file, cause.get(), fmt::make_format_args(arguments...));
#else
    return vrefuse(code, file, cause, fmt::make_format_args(arguments...));
#endif
}

// Where the code's own remedy would not help.
[[nodiscard, gnu::cold]] Refused refuse_and_advise(Code code, std::string_view file, std::string_view cause,
                                                   std::string_view remedy);

// Marks the refusal of a launch that its engine would not start.
[[nodiscard]] inline Refused as_the_engines_own(Refused refused) {
    refused.error().is_the_engines_own = true;
    return refused;
}

// Whether it says nothing about the checkpoint, so that another try might not meet it.
[[nodiscard]] inline bool is_transient(Code code) { return code == Code::io_error || code == Code::out_of_memory; }

// Allocates nothing, so it can be made when nothing can be allocated.
[[nodiscard]] inline Refused out_of_memory() {
    return Refused({.code = Code::out_of_memory, .message = "out of memory"});
}

// For a call that has just failed and set errno: "cannot ACTION: REASON".
[[nodiscard]] Refused refuse_errno(std::string_view file, std::string_view action);

}  // namespace loadproof

// Yields an expected's value, or returns its error from the enclosing function.
#define TRY(...) LOADPROOF_TRY(LOADPROOF_PASTE(tried_, __COUNTER__), __VA_ARGS__)
#define LOADPROOF_TRY(tried, ...)                                     \
    __extension__({                                                   \
        auto tried = (__VA_ARGS__);                                   \
        if (!tried) return std::unexpected(std::move(tried.error())); \
        *std::move(tried);                                            \
    })
#define LOADPROOF_PASTE(left, right) LOADPROOF_PASTE_EXPANDED(left, right)
#define LOADPROOF_PASTE_EXPANDED(left, right) left##right
