#include "core/size_text.hpp"

#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr std::string_view prefixes = "KMGTP";

std::optional<std::uint64_t> bytes_in_unit(std::string_view unit) {
    if (unit.empty() || equal_ignoring_case(unit, "B")) return 1;
    std::uint64_t binary = 1;
    std::uint64_t decimal = 1;
    for (std::size_t power = 0; power < prefixes.size(); ++power) {
        binary *= 1024;
        decimal *= 1000;
        if (!equal_ignoring_case(unit.substr(0, 1), prefixes.substr(power, 1))) continue;
        const std::string_view rest = unit.substr(1);
        if (rest.empty() || equal_ignoring_case(rest, "i") || equal_ignoring_case(rest, "iB")) return binary;
        if (equal_ignoring_case(rest, "B")) return decimal;
    }
    return std::nullopt;
}

// 0.DIGITS × unit, rounded down, by long multiplication from the last digit.
std::uint64_t fraction_of(std::uint64_t unit, std::string_view digits) {
    std::uint64_t carry = 0;
    for (; !digits.empty(); digits.remove_suffix(1)) {
        carry = ((static_cast<std::uint64_t>(digits.back() - '0') * unit) + carry) / 10;
    }
    return carry;
}

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

}  // namespace

std::expected<Bytes, std::string> parse_size(std::string_view text) {
    const auto rejected = [text](std::string_view why) {
        return std::unexpected(fmt::format("{} is not a size: {}", excerpt(text), why));
    };
    if (text.contains(',')) return rejected("it has a comma; write a fraction with a point, and no separators");

    std::string_view rest = trimmed(text);
    const std::string_view whole = take_digits(rest);
    std::string_view fraction;
    if (rest.starts_with('.')) {
        rest.remove_prefix(1);
        fraction = take_digits(rest);
        if (fraction.empty()) return rejected("digits must follow the point");
    }
    if (whole.empty() && fraction.empty()) return rejected("it must start with a number, as in 15GiB");

    const auto unit = bytes_in_unit(trimmed(rest));
    if (!unit) return rejected("the unit must be one like MiB or G (binary), or GB (decimal)");
    if (*unit == 1 && !fraction.empty()) return rejected("a number of bytes must be whole");

    const std::uint64_t units = whole.empty() ? 0 : parse_digits(whole).value_or(Bytes::limit);
    if (const auto bytes = ((Tally(units) * *unit) + Tally(fraction_of(*unit, fraction))).bytes()) return *bytes;
    return rejected("it is 2^53 bytes or more");
}

std::expected<Bytes, std::string> parse_size_with_a_unit(std::string_view text) {
    const Bytes bytes = TRY(parse_size(text));
    if (bytes == 0_B || bytes >= 1_MiB || !parse_digits(trimmed(text))) return bytes;
    return std::unexpected(
        fmt::format("{0} has no unit: write {0}MiB or {0}GiB, or {0}B if it is bytes", trimmed(text)));
}

std::string as_typed(Bytes bytes) { return fmt::format("{}{}", bytes.count(), bytes < 1_MiB ? "B" : ""); }

std::string in_binary_units(Bytes bytes) {
    if (bytes < 1_KiB) return fmt::format("{} B", bytes.count());
    auto value = static_cast<double>(bytes.count()) / 1024;
    std::size_t power = 0;
    for (; value >= 1024; ++power) value /= 1024;
    return fmt::format("{:.2f} {}iB", value, prefixes.at(power));
}

}  // namespace loadproof
