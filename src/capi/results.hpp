#pragma once

#include <loadproof.h>

#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "engines/engine.hpp"

// What a C caller gets: each is its C struct, followed by all that the struct points to.
namespace loadproof::capi {

// Keeps things at addresses that do not change.
class Keeper {
public:
    template <class T>
    const T* keep(T value) {
        const auto kept = std::make_shared<const T>(std::move(value));
        kept_.push_back(kept);
        return kept.get();
    }

    const char* text(std::string_view text) { return keep(std::string(text))->c_str(); }

    template <std::ranges::range Items, class Convert>
    auto list(const Items& items, const Convert& convert) {
        const auto converted = items | std::views::transform(convert);
        return keep(std::vector(converted.begin(), converted.end()))->data();
    }

private:
    std::vector<std::shared_ptr<const void>> kept_;
};

struct OwnedRefusal : loadproof_refusal {
    OwnedRefusal(std::string_view its_code, std::string_view its_file, std::string_view its_message);

    Keeper keeper;
};

struct OwnedEstimate : loadproof_estimate {
    OwnedEstimate(Estimate sized, Estimate read, EstimateRequest asked);

    Estimate estimate;
    Estimate as_read;  // Before an engine sized it, for any to plan.
    EstimateRequest request;
    Keeper keeper;
};

struct OwnedPlan : loadproof_plan {
    explicit OwnedPlan(const EnginePlan& planned);

    Keeper keeper;
};

}  // namespace loadproof::capi
