// What the properties draw with. None of these depends on RapidCheck's size, so the first cases are as varied as any.
#pragma once

#include <cstdlib>
#include <ranges>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/bytes.hpp"
#include "core/immovable.hpp"

// RC_ASSERT takes an expression apart, and then evaluates both sides of && and ||.
#define HOLDS(...) RC_ASSERT(static_cast<bool>(__VA_ARGS__))

namespace loadproof::properties {

inline std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline bool one_in(std::uint64_t odds) { return between(1, odds) == odds; }

template <std::ranges::random_access_range Items>
auto any_in(const Items& items) {
    return items[between(0, items.size() - 1)];
}

template <class Item>
Item any_of(std::initializer_list<Item> items) {
    return any_in(std::vector(items));
}

inline std::string any_text(std::initializer_list<const char*> texts) { return any_of(texts); }

inline std::string text_of(std::string_view letters, std::size_t least, std::size_t most) {
    std::string text(between(least, most), ' ');
    for (char& letter : text) letter = any_in(letters);
    return text;
}

inline std::string in_any_case(std::string text) {
    for (char& letter : text) letter = static_cast<char>(one_in(2) ? std::toupper(letter) : std::tolower(letter));
    return text;
}

// Every order of magnitude is as likely as any other.
inline std::uint64_t of_any_magnitude(std::uint64_t most_bits) {
    return between(0, (std::uint64_t{1} << between(0, most_bits)) - 1);
}

inline Bytes bytes(std::uint64_t count) { return Bytes::of(count).value(); }

// This process's variables, until it ends. An empty value stands for none.
class Environment : public Immovable {
public:
    explicit Environment(const std::map<std::string, std::string>& variables) {
        for (const auto& [name, value] : variables) {
            const char* before = std::getenv(name.c_str());
            before_[name] = before == nullptr ? "" : before;
            set(name, value);
        }
    }
    Environment(const Environment&) = delete;
    Environment& operator=(const Environment&) = delete;
    ~Environment() override {
        for (const auto& [name, value] : before_) set(name, value);
    }

private:
    static void set(const std::string& name, const std::string& value) {
        value.empty() ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), value.c_str(), 1);
    }

    std::map<std::string, std::string> before_;
};

}  // namespace loadproof::properties
