#include "formats/plain_index.hpp"

#include <algorithm>
#include <utility>

#include "core/vectorised.hpp"

namespace loadproof {
namespace {

constexpr std::string_view map_key = R"("weight_map")";
constexpr std::size_t piece_bytes = 65'536;
constexpr std::size_t longest_entry = 4096;

void take_blanks(std::string_view& text) {
    while (text.starts_with(' ') || text.starts_with('\n')) text.remove_prefix(1);
}

bool take_mark(std::string_view& text, char mark) {
    if (!text.starts_with(mark)) take_blanks(text);
    if (!text.starts_with(mark)) return false;
    text.remove_prefix(1);
    return true;
}

bool take_quoted(std::string_view& text, std::string_view& quoted) {
    if (!take_mark(text, '"')) return false;
    quoted = text.substr(0, text.find('"'));
    text.remove_prefix(quoted.size());
    return !quoted.contains('\n') && take_mark(text, '"');
}

}  // namespace

Result<std::optional<PlainIndex>> PlainIndex::open(File& file) {
    PlainIndex index(file);
    TRY(index.read_more());
    const std::size_t key = index.piece_.find(map_key);
    if (key == std::string::npos) return std::nullopt;
    std::string_view text = index.rest().substr(key + map_key.size());
    if (!take_mark(text, ':') || !take_mark(text, '{')) return std::nullopt;
    index.taken_ = index.piece_.size() - text.size();
    index.before_map_ = index.piece_.substr(0, index.taken_);
    return index;
}

Result<std::optional<PlainIndex>> PlainIndex::split_off_second_half() {
    if (end_ < (1_MiB).count()) return std::nullopt;
    const std::uint64_t middle = end_ / 2;
    std::string sample(longest_entry, '\0');
    TRY(file_->read(middle, sample));
    const std::size_t last_quote = sample.find(R"(",)");
    if (last_quote == std::string::npos) return std::nullopt;
    std::string_view text = std::string_view(sample).substr(last_quote + 2);
    take_blanks(text);

    PlainIndex second(*file_);
    second.before_map_ = before_map_;
    second.bytes_read_ = end_ = middle + sample.size() - text.size();
    return second;
}

bool PlainIndex::has_met_second_half() const {
    return is_plain_ && !has_ended_ && bytes_read_ == end_ && rest().empty();
}

[[gnu::flatten]] Result<bool> PlainIndex::next(Entry& entry) {
    if (has_ended_) return false;
    if (rest().size() < longest_entry) TRY(read_more());
    std::string_view text = rest();
    if (!is_plain_ || !take_quoted(text, entry.tensor)) return false;

    if (!last_ending_.empty() && text.starts_with(last_ending_)) {  // Neighbours mostly share a file.
        text.remove_prefix(last_ending_.size());
        entry.file.reset();
    } else {
        const std::string_view ending = text;
        if (!take_mark(text, ':') || !take_quoted(text, entry.file.emplace())) return false;
        has_ended_ = !take_mark(text, ',');
        take_blanks(text);
        last_ending_ = ending.substr(0, ending.size() - text.size());
    }
    taken_ = piece_.size() - text.size();
    return true;
}

std::optional<std::string> PlainIndex::all_but_the_map() const {
    if (!has_ended_ || bytes_read_ < file_->size().count() || !rest().starts_with('}') || rest().contains(map_key))
        return std::nullopt;
    return before_map_ + std::string(rest());
}

Result<void> PlainIndex::read_more() {
    const std::size_t length = std::min<std::uint64_t>(piece_bytes, end_ - bytes_read_);
    if (length == 0) return {};
    piece_.erase(0, std::exchange(taken_, 0));
    piece_.resize(piece_.size() + length);
    const std::span<char> fresh = std::span(piece_).last(length);
    TRY(file_->read(std::exchange(bytes_read_, bytes_read_ + length), fresh));
    is_plain_ = is_plain_ &&
                count_quickly({fresh.data(), length}, [](char c) { return !is_plain_character(c) && c != '\n'; }) == 0;
    return {};
}

}  // namespace loadproof
