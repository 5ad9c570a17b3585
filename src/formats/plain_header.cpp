#include "formats/plain_header.hpp"

#include <algorithm>
#include <cstring>

#include "core/vectorised.hpp"

namespace loadproof {

PlainHeader::PlainHeader(std::string_view text) : rest_(text.substr(0, text.find_last_not_of(' ') + 1)) {
    const bool is_plain = count_quickly(rest_, [](char c) { return !is_plain_character(c); }) == 0;
    constexpr std::size_t shortest_entry = 48;
    most_entries_ = std::min(count_quickly(rest_, [](char c) { return c == '{'; }), rest_.size() / shortest_entry);
    if (!is_plain || !take("{") || (take(R"("__metadata__":{)") && !take_metadata())) rest_ = {};
}

[[gnu::flatten]] bool PlainHeader::next(HeaderEntry& entry) {
    if (!take_string(entry.name) || entry.name == "__metadata__" || !take_kind(entry) || !take_offsets(entry))
        return false;
    is_finished_ = rest_ == "]}}";
    return is_finished_ || take("]},");
}

bool PlainHeader::take_kind(HeaderEntry& entry) {
    // Neighbours mostly are of one or two kinds, which need not be read again.
    if (kinds_[0].text.empty() || !take(kinds_[0].text)) {
        std::swap(kinds_[0], kinds_[1]);
        Kind& kind = kinds_[0];
        if (kind.text.empty() || !take(kind.text)) {
            const std::string_view start = rest_;
            if (!take(R"(:{"dtype":)") || !take_string(kind.dtype) || !take(R"(,"shape":[)") ||
                !take_shape(kind.shape) || !take(R"(,"data_offsets":[)")) {
                return false;
            }
            kind.text = start.substr(0, start.size() - rest_.size());
        }
    }
    entry.dtype = kinds_[0].dtype;
    entry.shape = kinds_[0].shape;
    return true;
}

bool PlainHeader::take_offsets(HeaderEntry& entry) {
    // A tensor mostly starts where the last one ended.
    entry.start = last_end_;
    if (!(take(last_end_text_) || take_number(entry.start)) || !take(",")) return false;
    const std::string_view start = rest_;
    if (!take_number(entry.end)) return false;
    last_end_ = entry.end;
    last_end_text_ = start.substr(0, start.size() - rest_.size());
    return true;
}

bool PlainHeader::take(std::string_view expected) {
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
