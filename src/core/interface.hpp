#pragma once

namespace loadproof {

// The base of abstract classes: destroyed through a pointer, never copied or sliced.
class Interface {
public:
    Interface() = default;
    Interface(const Interface&) = delete;
    Interface(Interface&&) = delete;
    Interface& operator=(const Interface&) = delete;
    Interface& operator=(Interface&&) = delete;
    virtual ~Interface() = default;
};

}  // namespace loadproof
