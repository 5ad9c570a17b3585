// What the libraries inside a program say to the ledger, which lives in loadproof. Each request but a farewell gets one
// reply. Both sides come from one build, so the messages are plain structs.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace loadproof::ledger {

// Each holds the name of an abstract socket. A recorded program can itself run on virtual GPUs, so there are two.
inline constexpr const char* virtual_socket_variable = "LOADPROOF_VIRTUAL_LEDGER";
inline constexpr const char* recording_socket_variable = "LOADPROOF_RECORDING_LEDGER";

inline constexpr std::size_t most_gpus = 64;
inline constexpr std::uint64_t granule = std::uint64_t{2} << 20U;

enum class Kind : std::uint8_t {
    plain,
    pitched,
    managed,
    stream_ordered,
    virtual_memory,
    pinned,
    registered,
    allowance
};

// What CUDA takes beside a program's own requests. Its size cannot be seen, and is taken from real cards.
enum class Overhead : std::uint8_t { kernels, graphs, nccl };
inline constexpr auto overhead_names = std::to_array<std::string_view>({"kernels", "graphs", "nccl"});

[[nodiscard]] constexpr bool is_on_the_host(Kind kind) { return kind == Kind::pinned || kind == Kind::registered; }

struct Block {
    Kind kind{};
    std::uint32_t gpu = 0;
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    std::uint64_t context = 0;  // Zero where it outlives every context.
};

using Uuid = std::array<unsigned char, 16>;

// "GPU-" and 32 digits in five groups, as NVIDIA writes it.
[[nodiscard]] inline std::string text_of(const Uuid& uuid) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "GPU-";
    for (std::size_t i = 0; i < uuid.size(); ++i) {
        if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
        text += {digits[uuid.at(i) / 16], digits[uuid.at(i) % 16]};
    }
    return text;
}

[[nodiscard]] inline std::string text_of_a_slice(const Uuid& uuid) { return "MIG-" + text_of(uuid).substr(4); }

struct CardFacts {
    std::array<char, 96> name{};
    Uuid uuid{};
    std::uint64_t total_bytes = 0;
    int major = 0;
    int minor = 0;
    int multiprocessors = 0;
    int speed = 0;
    std::uint64_t driver_bytes = 0;
    std::uint64_t parent_bytes = 0;
    bool is_parent_hidden = false;
    bool is_integrated = false;

    [[nodiscard]] bool is_a_slice() const { return parent_bytes > 0; }
};

enum class Verb : std::uint8_t {
    describe,         // The block's GPU, and what is free on it.
    attach,           // The same, from a process that has a context there.
    detach,           // The process has no context left on the block's GPU.
    allocate,         // The block.
    free,             // The block at that address, if the call for its kind may free it.
    create,           // The block, under the handle, with no address yet.
    map,              // The handle, at the block's address.
    unmap,            // All that lies in the block's range.
    release,          // The handle.
    destroy_context,  // The block's, with all that was allocated in it.
    find,             // The block that holds the address.
    allow,            // The block's bytes, for the overhead.
    disallow,         // They come back.
    note_refusal,     // A real GPU refused the block.
    farewell,         // The process is ending, with that wait status.
    reading,          // The text names a call that tells of the GPUs.
    missing_call,     // The text names it.
    foreign_runtime,  // The text names the file that holds one of NVIDIA's own.
    made_up_size,     // The text names the operation whose result has a size that a GPU computes.
};

using Clock = std::chrono::steady_clock;  // It is the same in every process.

struct Request {
    Verb verb{};
    Block block;
    std::uint64_t handle = 0;
    Overhead overhead{};
    int wait_status = 0;
    Clock::time_point born;  // When the process began.
    std::array<char, 160> text{};
};

enum class Status : std::uint8_t { done, out_of_memory, invalid };

struct Reply {
    Status status{};
    Block block;
    CardFacts card;
    std::uint64_t free_bytes = 0;
    std::uint32_t gpu_count = 0;
    std::uint32_t distinct_words = 0;  // A copy from a GPU gives the numbers below this, over and over.
};

}  // namespace loadproof::ledger
