#include <array>
#include <cstddef>
#include <cstdint>

#include "books.hpp"

// cublasLtMatmulHeuristicResult_t, as cuBLAS's manual gives it. Its header comes only in a package of 400 MB.
struct Heuristic {
    std::array<std::uint64_t, 8> algorithm;
    std::size_t workspace_bytes;
    int status;
    float waves;
    std::array<int, 4> reserved;
};

int loadproof::stand_in::launch_from(const void* call_site) {
    constexpr int allocation_failed = 3;
    return cuLoadproofLaunch(call_site) ? 0 : allocation_failed;
}

extern "C" std::size_t cublasLtGetVersion() { return 130'100; }

// Every product has one algorithm, which needs no workspace.
extern "C" int cublasLtMatmulAlgoGetHeuristic(void* /*handle*/, void* /*operation*/, void* /*a*/, void* /*b*/,
                                              void* /*c*/, void* /*d*/, void* /*preference*/, int wanted,
                                              Heuristic* found, int* count) {
    *count = wanted > 0 ? 1 : 0;
    if (wanted > 0) *found = {};
    return 0;
}
