#pragma once

#include <memory>
#include <optional>

#include "oracle/truth.hpp"
#include "subjects/failure.hpp"
#include "subjects/parts.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::subjects {

using cases::Case;

// A case laid out, in memory or on disk, for a subject to answer.
class Trial {
public:
    Trial(const Parts& parts, Case example);

    [[nodiscard]] const Case& example() const { return example_; }
    [[nodiscard]] const cases::Image& image() const { return *image_; }
    [[nodiscard]] Source& source() const { return *source_; }

    [[nodiscard]] Result<Estimate> estimate() const;
    [[nodiscard]] Result<BankPlan> plan(const Estimate& estimate, const cases::Launch& launch) const;

    // The estimate and, where the case has a launch, the plan.
    [[nodiscard]] cases::Answer answer() const;

private:
    void name_the_file(const std::string& file);

    const Parts* parts_;
    Case example_;
    std::shared_ptr<const cases::Image> image_;
    std::optional<ScratchFolder> folder_;
    std::unique_ptr<Source> source_;
    std::optional<Refusal> unplaced_;  // Why a manifest's MODEL could not even be found.
};

[[nodiscard]] EstimateRequest request_for(const Case& example, const cases::Image& image);
[[nodiscard]] cases::CacheRequest cache_request_for(const CacheSettings& settings);
[[nodiscard]] Machine machine_for(const cases::Launch& launch);
[[nodiscard]] BankLaunch bank_launch_for(const cases::Launch& drawn);

[[nodiscard]] cases::Answer answer_of(const Result<Estimate>& estimate);

// For a law that needs an answer to go on: a refusal breaks it.
template <class T>
[[nodiscard]] std::expected<T, Failure> answered(Result<T> result) {
    if (result) return std::move(*result);
    return fail(Fault::false_refusal, "refused as {}: {}", name_of(result.error().code), result.error().message);
}

}  // namespace loadproof::subjects
