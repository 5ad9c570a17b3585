// `--variant all`: one row for each quantisation of a model.
#pragma once

#include "cli/console.hpp"
#include "plan/plan.hpp"
#include "query/model_names.hpp"

namespace loadproof::cli {

struct VariantAnswer {
    std::optional<Bytes> weight_bytes;

    // These are null where nothing is planned.
    std::optional<Verdict> verdict;
    std::optional<std::uint64_t> context;
    std::optional<Bytes> device_bytes;  // Of all GPUs together.
    std::optional<Bytes> host_bytes;

    [[nodiscard]] static VariantAnswer of(const Estimate& estimate, const Plan& plan,
                                          std::optional<std::uint64_t> context);
};

using AnswerVariant = std::function<std::expected<VariantAnswer, Stop>(const ModelQuery&)>;

// A variant that is refused has a row that says why, and does not stop the others.
[[nodiscard]] Ending report_variants(Console& console, const ModelQuery& query, const AnswerVariant& answer);

}  // namespace loadproof::cli
