#pragma once

namespace loadproof {

// The base of abstract classes, and of what owns a process, a folder or a mapping: never copied, moved or sliced.
class Immovable {
public:
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable(Immovable&&) = delete;
    Immovable& operator=(const Immovable&) = delete;
    Immovable& operator=(Immovable&&) = delete;
    virtual ~Immovable() = default;
};

}  // namespace loadproof
