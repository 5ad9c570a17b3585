#include "runner/harm/impact.hpp"

#include <algorithm>

namespace loadproof::runner {

std::optional<Error> Error::of(const subjects::Failure& failure, std::uint64_t fingerprint) {
    const bool is_a_count = failure.fault == subjects::Fault::undercount || failure.fault == subjects::Fault::overcount;
    if (!is_a_count || !failure.expected || !failure.got) return std::nullopt;
    return Error{fingerprint, *failure.expected, *failure.got};
}

void Errors::add(const Error& error) {
    constexpr std::size_t usually_kept = 500;
    const bool is_the_largest = error.bytes() > most_bytes_ || error.times() > most_times_;
    if (!is_the_largest && all_.size() >= usually_kept) return;
    if (std::ranges::count(all_, error.fingerprint, &Error::fingerprint) == 0) all_.push_back(error);
    most_bytes_ = std::max(most_bytes_, error.bytes());
    most_times_ = std::max(most_times_, error.times());
}

bool Errors::cover(const Error& error) const {
    constexpr std::uint64_t factor = 2;
    return error.bytes() <= factor * most_bytes_ || error.times() <= factor * most_times_;
}

bool Errors::were_smaller_on_its_case(const Error& error) const {
    const auto recorded = std::ranges::find(all_, error.fingerprint, &Error::fingerprint);
    return recorded != all_.end() && recorded->expected == error.expected && recorded->bytes() < error.bytes();
}

}  // namespace loadproof::runner
