#pragma once

#include <map>

#include "case/traits.hpp"
#include "generate/claims.hpp"
#include "subjects/failure.hpp"
#include "subjects/parts.hpp"
#include "subjects/quantity.hpp"

namespace loadproof::subjects {

enum class Profile : std::uint8_t { full, stat_only };

// Which safetensors files the subject's engine loads.
enum class Loads : std::uint8_t { index, folder };

struct Tolerance {
    struct Margin {
        std::uint64_t bytes = 0;
        double share = 0;

        [[nodiscard]] std::uint64_t of(std::uint64_t count) const {
            return bytes + static_cast<std::uint64_t>(share * static_cast<double>(count));
        }
    };

    Margin under;
    Margin over;
    bool states_over = false;

    // Takes in "1%", "4KiB", "over=1%" or "under=0,over=1MiB".
    [[nodiscard]] std::expected<void, std::string> add(std::string_view text);
};

// What a subject claims, and so what it is fair to ask of it.
struct Capabilities {
    std::vector<cases::Format> formats;
    std::vector<const Quantity*> quantities;
    cases::Layout layout{};
    Profile profile{};
    Tolerance tolerance;
    cases::Traits without;
    bool needs_whole_models = false;
    bool needs_published_models = false;
    cases::Claims claims;
    std::optional<Loads> loads;
    cases::Serving serving;

    // The most that the real engine holds on one GPU as it runs this command, or why it did not run to its end. Empty
    // unless that is to be the lower line.
    using Peak = std::expected<std::uint64_t, std::string>;
    std::function<Peak(const cases::Case&, const std::vector<std::string>& command)> rehearsed_peak;
};

struct Question {
    const cases::Case& example;
    const Quantity& quantity;
    cases::Layout layout{};
    std::vector<std::uint64_t> device_memory;
};

struct Residency {
    std::vector<std::uint64_t> pinned_layers;
    std::vector<std::uint64_t> pageable_layers;
};

// It has the count or the residency, or it is a refusal.
struct Reply {
    std::optional<std::uint64_t> count;
    std::optional<std::map<std::string, std::uint64_t>> tensors;  // Each one's bytes, if it tells them.
    std::vector<std::uint64_t> layer_bytes;                       // Likewise, of each layer's banks.
    std::optional<Residency> residency;
    std::string refusal;  // In its own words.
    std::string ending;   // How a rehearsal ended.
    std::string reading;  // What another process read of a machine, as a clause.
};

// The error is the subject's crash or time-out. One that cannot be started throws std::system_error.
using Ask = std::function<std::expected<Reply, Failure>(const Question&)>;

// Whatever is held to the laws: the reference, a planted bug, a command, an adapter or a judge.
struct Subject {
    Capabilities can;
    Ask ask;
    std::optional<Parts> parts;  // Null for another process, which can only be asked.

    [[nodiscard]] std::expected<Reply, Failure> reply_on(const cases::Case& example, const Quantity& quantity,
                                                         const std::vector<std::uint64_t>& device_memory = {}) const {
        return ask({.example = example, .quantity = quantity, .layout = can.layout, .device_memory = device_memory});
    }
};

// The reference, or with other parts a planted bug.
[[nodiscard]] Subject subject_of(const Parts& parts = {});

}  // namespace loadproof::subjects
