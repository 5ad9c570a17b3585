#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/result.hpp"

namespace loadproof {

// A byte count below 2^53, which every JSON parser reads exactly. Whatever could grow it yields a Tally.
class Bytes {
public:
    static constexpr std::uint64_t limit = std::uint64_t{1} << 53U;

    constexpr Bytes() = default;

    [[nodiscard]] static constexpr std::optional<Bytes> of(std::uint64_t count) {
        return count < limit ? std::optional(Bytes(count)) : std::nullopt;
    }

    [[nodiscard]] constexpr std::uint64_t count() const { return count_; }
    [[nodiscard]] constexpr Bytes minus_or_zero(Bytes other) const {
        return Bytes(count_ - std::min(count_, other.count_));
    }
    [[nodiscard]] constexpr Bytes divided_down(std::uint64_t divisor) const { return Bytes(count_ / divisor); }
    [[nodiscard]] constexpr Bytes divided_up(std::uint64_t divisor) const {
        return Bytes((count_ / divisor) + (count_ % divisor == 0 ? 0 : 1));
    }

    constexpr auto operator<=>(const Bytes&) const = default;

private:
    constexpr explicit Bytes(std::uint64_t count) : count_(count) {}

    std::uint64_t count_ = 0;
};

// Arithmetic in progress. An overflow sticks, like a NaN, and the only way back to Bytes is to check for it.
class [[nodiscard]] Tally {
public:
    constexpr Tally() = default;
    constexpr Tally(Bytes bytes) : count_(bytes.count()) {}
    constexpr explicit Tally(std::uint64_t count) : count_(std::min(count, Bytes::limit)) {}

    constexpr Tally& operator+=(Tally other) { return *this = Tally(count_ + other.count_); }
    constexpr Tally& operator*=(std::uint64_t factor) {
        std::uint64_t product = 0;
        const bool overflowed = count_ == Bytes::limit || __builtin_mul_overflow(count_, factor, &product);
        return *this = Tally(overflowed ? Bytes::limit : product);
    }
    constexpr Tally rounded_up(Bytes unit) const {
        const std::uint64_t over = count_ % unit.count();
        return Tally(over == 0 ? count_ : count_ - over + unit.count());
    }

    [[nodiscard]] constexpr std::optional<Bytes> bytes() const { return Bytes::of(count_); }

private:
    std::uint64_t count_ = 0;
};

constexpr Tally operator+(Tally left, Tally right) { return left += right; }
constexpr Tally operator*(Tally bytes, std::uint64_t factor) { return bytes *= factor; }
constexpr Tally round_up(Tally bytes, Bytes unit) { return bytes.rounded_up(unit); }

// The tally's value, or an `overflow` refusal that says `what` was too large.
[[nodiscard]] inline Result<Bytes> exact(Tally tally, std::string_view file, std::string_view what) {
    if (const auto bytes = tally.bytes()) return *bytes;
    return refuse(Code::overflow, file, "{} would be 2^53 bytes or more", what);
}

consteval Bytes operator""_B(unsigned long long count) { return Bytes::of(count).value(); }
consteval Bytes operator""_KiB(unsigned long long count) { return (1024_B * count).bytes().value(); }
consteval Bytes operator""_MiB(unsigned long long count) { return (1024_KiB * count).bytes().value(); }
consteval Bytes operator""_GiB(unsigned long long count) { return (1024_MiB * count).bytes().value(); }

}  // namespace loadproof
