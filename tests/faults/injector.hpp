#pragma once

#include <cstdint>

#include "core/immovable.hpp"

namespace loadproof::faults {

enum class Call : std::uint8_t { open, stat, list, read, allocate };

enum class Effect : std::uint8_t {
    fail,
    interrupt,    // EINTR.
    short_read,   // One byte comes.
    shrink_file,  // The file loses its second half just before the read.
};

// Makes the Nth call of one kind go wrong while it lives. The test is linked with the C library's calls wrapped and
// operator new replaced, so the code under test is the shipped code, with no seam for this.
class Injector final : public Immovable {
public:
    struct Fault {
        Call call{};
        Effect effect{};
        int error = 0;
        bool lasts = false;  // Then every later call goes wrong too.
    };

    Injector(Fault fault, std::uint64_t nth);
    ~Injector() override;

    [[nodiscard]] bool has_struck() const { return calls_ >= nth_; }

    // The fault that this call is to suffer, if any.
    [[nodiscard]] static const Fault* strike(Call call);

private:
    static Injector*& current();

    Fault fault_;
    std::uint64_t nth_;
    std::uint64_t calls_ = 0;
};

}  // namespace loadproof::faults
