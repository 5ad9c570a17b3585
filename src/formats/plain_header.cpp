#include "formats/plain_header.hpp"

#include <algorithm>
#include <cstring>

namespace loadproof {
namespace {

struct Survey {
    bool is_plain = true;
    std::size_t objects = 0;
};

// In blocks of a fixed length with narrow sums, which compilers turn into vector code.
Survey survey_of(std::string_view text) {
    constexpr std::size_t block = 128;
    const auto is_odd = [](char c) { return static_cast<unsigned char>(c - ' ') > '~' - ' ' || c == '\\'; };
    Survey survey;
    for (; text.size() >= block; text.remove_prefix(block)) {
        std::uint8_t odd = 0;
        std::uint8_t objects = 0;
        for (std::size_t i = 0; i < block; ++i) {
            odd = static_cast<std::uint8_t>(odd + is_odd(text[i]));
            objects = static_cast<std::uint8_t>(objects + (text[i] == '{'));
        }
        survey.is_plain = survey.is_plain && odd == 0;
        survey.objects += objects;
    }
    return {.is_plain = survey.is_plain && std::ranges::none_of(text, is_odd),
            .objects = survey.objects + static_cast<std::size_t>(std::ranges::count(text, '{'))};
}

}  // namespace

PlainHeader::PlainHeader(std::string_view text) : rest_(text.substr(0, text.find_last_not_of(' ') + 1)) {
    const Survey survey = survey_of(rest_);
    constexpr std::size_t shortest_entry = 48;
    most_entries_ = std::min(survey.objects, rest_.size() / shortest_entry);
    if (!survey.is_plain || !take("{") || (take(R"("__metadata__":{)") && !take_metadata())) rest_ = {};
}

bool PlainHeader::next(HeaderEntry& entry) {
    if (!take_string(entry.name) || entry.name == "__metadata__" || !take(R"(:{"dtype":)") ||
        !take_string(entry.dtype) || !take(R"(,"shape":[)") || !take_shape(entry.shape) ||
        !take(R"(,"data_offsets":[)") || !take_number(entry.start) || !take(",") || !take_number(entry.end)) {
        return false;
    }
    is_finished_ = rest_ == "]}}";
    return is_finished_ || take("]},");
}

[[gnu::always_inline]] inline bool PlainHeader::take(std::string_view expected) {
    // Not starts_with: this way the length is a constant, and no call is made.
    if (rest_.size() < expected.size() || std::memcmp(rest_.data(), expected.data(), expected.size()) != 0)
        return false;
    rest_.remove_prefix(expected.size());
    return true;
}

bool PlainHeader::take_string(std::string_view& text) {
    if (!take("\"")) return false;
    text = rest_.substr(0, rest_.find('"'));
    rest_.remove_prefix(text.size());
    return take("\"");
}

bool PlainHeader::take_number(std::uint64_t& number) {
    constexpr std::size_t most_digits = 18;
    std::size_t digits = 0;
    std::uint64_t value = 0;
    for (const char c : rest_.substr(0, most_digits)) {
        if (c < '0' || c > '9') break;
        value = (10 * value) + static_cast<std::uint64_t>(c - '0');
        ++digits;
    }
    const bool is_json = digits == 1 || (digits > 1 && rest_.front() != '0');
    rest_.remove_prefix(digits);
    number = value;
    return is_json;
}

bool PlainHeader::take_shape(std::vector<std::uint64_t>& shape) {
    shape.clear();
    while (!take("]")) {
        if ((!shape.empty() && !take(",")) || !take_number(shape.emplace_back())) return false;
    }
    return true;
}

bool PlainHeader::take_metadata() {
    for (std::string_view ignored; take_string(ignored) && take(":") && take_string(ignored);) {
        if (!take(",")) return take("},");
    }
    return false;
}

}  // namespace loadproof
