#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace loadproof {

// Numbers distinct names in the order in which they are added. It views the names, and never grows: an index has
// hundreds of thousands, and a node-based map would spend longer allocating than the parser spends parsing.
class NameTable {
public:
    struct Added {
        std::uint32_t number;
        bool is_new;
    };

    explicit NameTable(std::size_t most_names = 0) : slots_(std::bit_ceil((2 * most_names) + 1)) {
        names_.reserve(most_names);
    }

    Added add(std::string_view name) {
        const std::uint32_t hash = hash_of(name);
        Slot& slot = slots_[place_of(name, hash)];
        if (slot.number != vacant) return {.number = slot.number, .is_new = false};
        slot = {.hash = hash, .number = static_cast<std::uint32_t>(names_.size())};
        names_.push_back(name);
        return {.number = slot.number, .is_new = true};
    }

    [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const {
        const std::uint32_t number = slots_[place_of(name, hash_of(name))].number;
        return number == vacant ? std::nullopt : std::optional(number);
    }

    [[nodiscard]] std::span<const std::string_view> names() const { return names_; }

private:
    static constexpr std::uint32_t vacant = UINT32_MAX;

    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t number = vacant;
    };

    static std::uint32_t hash_of(std::string_view name) {
        return static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
    }

    [[nodiscard]] std::size_t place_of(std::string_view name, std::uint32_t hash) const {
        const std::size_t mask = slots_.size() - 1;
        for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
            const Slot& slot = slots_[place];
            if (slot.number == vacant || (slot.hash == hash && names_[slot.number] == name)) return place;
        }
    }

    std::vector<Slot> slots_;
    std::vector<std::string_view> names_;
};

}  // namespace loadproof
