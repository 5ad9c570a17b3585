#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "case/traits.hpp"
#include "case/types.hpp"
#include "render/image.hpp"

// The right answers, by the most naive reading of the rules.
namespace loadproof::cases {

// An answer as a list of named counts, which is how case files store it.
struct Answer {
    struct Count {
        std::string name;
        std::uint64_t value = 0;

        bool operator==(const Count&) const = default;
    };

    std::string refusal;  // The code, or empty.
    std::vector<Count> counts;
    std::string verdict;                // The plan's, or empty.
    std::vector<std::string> none_for;  // The questions that the oracle cannot answer.

    // In place of a code, where any refusal is right.
    static constexpr std::string_view any_refusal = "any";

    [[nodiscard]] bool has_none_for(std::string_view question) const {
        return std::ranges::count(none_for, question) > 0;
    }

    [[nodiscard]] std::optional<std::uint64_t> count(std::string_view name) const;
    bool operator==(const Answer&) const = default;
};

struct TrueBank {
    std::vector<Wide> pieces;  // One expert's bytes in each tensor.
    Wide payload = 0;
    Wide stride = 0;
};

struct TrueLayer {
    std::uint64_t block = 0;
    std::vector<TrueBank> banks;  // One for each component.
};

struct TrueBanks {
    std::uint64_t experts = 0;
    std::vector<TrueLayer> layers;  // Empty where the banks are not sized.
    std::vector<std::string> components;
    std::vector<Wide> widest_strides;

    Wide payload_bytes = 0;
    Wide total_bytes = 0;

    [[nodiscard]] Wide bytes_of(const TrueLayer& layer) const {
        Wide bytes = 0;
        for (const TrueBank& bank : layer.banks) bytes += bank.stride * experts;
        return bytes;
    }
};

struct FixedBank {
    std::string name;
    Wide bytes = 0;            // Of one expert.
    std::vector<Wide> pieces;  // The same, as it is copied from the files.
};

// One layer's banks, for a case that has a sized format.
[[nodiscard]] std::vector<FixedBank> fixed_banks(const Case& example);
// What leaves the weights for the banks.
[[nodiscard]] Wide banked_tensor_bytes(const Case& example);

[[nodiscard]] TrueBanks true_banks(const Case& example);

// "sized", "dense" or "unsized".
[[nodiscard]] std::string_view true_banks_status(const Case& example);

// `image` is the case's own.
[[nodiscard]] Answer true_estimate(const Case& example, const Image& image);

// The estimate and, for a case with a launch, the plan.
[[nodiscard]] Answer true_answer(const Case& example, const Image& image);

[[nodiscard]] Traits traits_of(const Case& example);

struct CaseSize {
    std::uint64_t files = 0;
    std::uint64_t tensors = 0;
    std::uint64_t layers = 0;
    std::uint64_t bytes = 0;
};

[[nodiscard]] CaseSize size_of(const Case& example);

// For a whole model.
[[nodiscard]] std::uint64_t parameters_of(const Case& example);

// For a manifest, a described case with the same banks and launch, which are taken for none where they are not known.
// Any other case is its own.
[[nodiscard]] Case described(const Case& example);

}  // namespace loadproof::cases
