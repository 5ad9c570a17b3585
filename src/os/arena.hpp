#pragma once

#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace loadproof {

// Keeps copies until it goes. It is not std::pmr's, whose blocks cannot be made to fill huge pages: in small ones, a
// large model spends a third of its time on page faults.
class Arena {
public:
    template <class T>
        requires std::is_trivially_copyable_v<T>
    [[nodiscard]] std::span<T> keep(std::span<const T> items) {
        if (items.empty()) return {};
        if (std::align(alignof(T), items.size_bytes(), free_, free_bytes_) == nullptr) add_block(items.size_bytes());
        const std::span copy(static_cast<T*>(std::memcpy(free_, items.data(), items.size_bytes())), items.size());
        free_ = std::to_address(copy.end());
        free_bytes_ -= copy.size_bytes();
        return copy;
    }

    [[nodiscard]] std::string_view keep(std::string_view text) { return {keep(std::span(text)).data(), text.size()}; }

private:
    struct Delete {
        std::align_val_t alignment;
        void operator()(void* block) const { ::operator delete(block, alignment); }
    };

    void add_block(std::size_t least_bytes);

    std::vector<std::unique_ptr<void, Delete>> blocks_;
    std::size_t held_bytes_ = 0;
    void* free_ = nullptr;
    std::size_t free_bytes_ = 0;
};

}  // namespace loadproof
