#include "edges.hpp"

std::span<char>& loadproof::edge_counters() {
    static std::span<char> counters;
    return counters;
}

// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming): Clang calls it by this name.
extern "C" void __sanitizer_cov_8bit_counters_init(char* start, char* stop) {
    loadproof::edge_counters() = {start, stop};
}
