#pragma once

#include <string>

#include "estimate/estimate.hpp"
#include "plan/plan.hpp"
#include "report/colour.hpp"

// Reports for people. Their wording is no promise; scripts read the JSON.
namespace loadproof {

[[nodiscard]] std::string estimate_text(const Estimate& estimate, Palette palette = {});
[[nodiscard]] std::string layers_text(const Estimate& estimate);

// For a plan that is not admitted: by how much it falls short, or what is unknown.
[[nodiscard]] std::string verdict_reason(const Plan& plan);
[[nodiscard]] inline Tone tone_of(Verdict verdict) {
    return std::array{Tone::good, Tone::doubtful, Tone::bad}.at(std::to_underlying(verdict));
}

[[nodiscard]] std::string advice_text(const Plan& plan);

// The advice, and the verdict with its reason.
[[nodiscard]] std::string verdict_text(const Plan& plan, Palette palette = {});

// The first line of a report, and its warnings.
[[nodiscard]] std::string heading_of(const Estimate& estimate);
[[nodiscard]] std::string warning_lines(const Estimate& estimate, Palette palette);

[[nodiscard]] std::string banks_line(const Banks& banks);
[[nodiscard]] std::string cache_lines(const Cache& cache);
[[nodiscard]] std::string pool_line(const Pool& pool);

// `filled` of `width` cells.
[[nodiscard]] std::string bar(std::size_t filled, std::size_t width);

}  // namespace loadproof
