#include "injector.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace loadproof::faults {

Injector*& Injector::current() {
    static Injector* injector = nullptr;
    return injector;
}

Injector::Injector(Fault fault, std::uint64_t nth) : fault_(fault), nth_(nth) { current() = this; }
Injector::~Injector() { current() = nullptr; }

const Injector::Fault* Injector::strike(Call call) {
    Injector* self = current();
    if (self == nullptr || self->fault_.call != call) return nullptr;
    ++self->calls_;
    if (self->calls_ != self->nth_ && (self->calls_ < self->nth_ || !self->fault_.lasts)) return nullptr;
    errno = self->fault_.error;
    return &self->fault_;
}

}  // namespace loadproof::faults

namespace {

using loadproof::faults::Call;
using loadproof::faults::Effect;
using loadproof::faults::Injector;

void* allocate(std::size_t bytes, std::size_t alignment = alignof(std::max_align_t)) noexcept {
    if (Injector::strike(Call::allocate) != nullptr) return nullptr;
    return std::aligned_alloc(alignment, (bytes + alignment) / alignment * alignment);
}

void* or_throw(void* memory) {
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}

void halve(int descriptor) {
    std::array<char, 64> path{};
    (void)std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", descriptor);
    if (::truncate(path.data(), ::lseek(descriptor, 0, SEEK_END) / 2) != 0) std::abort();
}

}  // namespace

extern "C" {

decltype(open) __real_open;
decltype(stat) __real_stat;
decltype(lstat) __real_lstat;
decltype(fstat) __real_fstat;
decltype(opendir) __real_opendir;
decltype(readdir) __real_readdir;
decltype(pread) __real_pread;

int __wrap_open(const char* path, int flags, ...) {
    std::va_list rest;
    va_start(rest, flags);
    const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return Injector::strike(Call::open) != nullptr ? -1 : __real_open(path, flags, mode);
}

int __wrap_stat(const char* path, struct stat* out) {
    return Injector::strike(Call::stat) != nullptr ? -1 : __real_stat(path, out);
}
int __wrap_lstat(const char* path, struct stat* out) {
    return Injector::strike(Call::stat) != nullptr ? -1 : __real_lstat(path, out);
}
int __wrap_fstat(int file, struct stat* out) {
    return Injector::strike(Call::stat) != nullptr ? -1 : __real_fstat(file, out);
}
DIR* __wrap_opendir(const char* path) {
    return Injector::strike(Call::list) != nullptr ? nullptr : __real_opendir(path);
}
dirent* __wrap_readdir(DIR* folder) {
    return Injector::strike(Call::list) != nullptr ? nullptr : __real_readdir(folder);
}

ssize_t __wrap_pread(int file, void* into, std::size_t bytes, off_t offset) {
    if (const Injector::Fault* fault = Injector::strike(Call::read)) {
        if (fault->effect == Effect::fail || fault->effect == Effect::interrupt) return -1;
        if (fault->effect == Effect::short_read) bytes = 1;
        if (fault->effect == Effect::shrink_file) halve(file);
    }
    return __real_pread(file, into, bytes, offset);
}

}  // extern "C"

void* operator new(std::size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new[](std::size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return or_throw(allocate(bytes, static_cast<std::size_t>(alignment)));
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return allocate(bytes); }
void* operator new[](std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return allocate(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
    std::free(memory);
}
