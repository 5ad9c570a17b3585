#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

namespace loadproof {

// A view of a name, hashed once for however many tables it meets.
struct HashedName {
    HashedName(std::string_view name)
        : text(name), hash(static_cast<std::uint32_t>(std::hash<std::string_view>{}(name))) {}

    std::string_view text;
    std::uint32_t hash;
};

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

    Added add(const HashedName& name) {
        Slot& slot = slots_[place_of(name)];
        if (slot.number != vacant) return {.number = slot.number, .is_new = false};
        slot = {.hash = name.hash, .number = static_cast<std::uint32_t>(names_.size())};
        names_.push_back(name.text);
        return {.number = slot.number, .is_new = true};
    }

    [[nodiscard]] bool contains(const HashedName& name) const { return slots_[place_of(name)].number != vacant; }
    [[nodiscard]] std::size_t size() const { return names_.size(); }

private:
    static constexpr std::uint32_t vacant = UINT32_MAX;

    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t number = vacant;
    };

    [[nodiscard]] std::size_t place_of(const HashedName& name) const {
        const std::size_t mask = slots_.size() - 1;
        for (std::size_t place = name.hash & mask;; place = (place + 1) & mask) {
            const Slot& slot = slots_[place];
            if (slot.number == vacant || (slot.hash == name.hash && names_[slot.number] == name.text)) return place;
        }
    }

    std::vector<Slot> slots_;
    std::vector<std::string_view> names_;
};

}  // namespace loadproof
