#include "imports/stub_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <span>
#include <vector>

// The linker gives this name to the library's own header.
extern "C" const Elf64_Ehdr __ehdr_start;  // NOLINT(bugprone-reserved-identifier,cert-*,readability-identifier-naming)

namespace loadproof::stand_in {
namespace {

// As the System V ABI defines it.
std::uint32_t hash_of(const std::string& name) {
    std::uint32_t hash = 0;
    for (const char letter : name) {
        hash = (hash << 4U) + static_cast<unsigned char>(letter);
        hash = (hash ^ ((hash >> 24U) & 0xf0U)) & 0x0fff'ffffU;
    }
    return hash;
}

// Gives its offset, which is its address too.
template <class Items>
std::size_t append(std::string& file, const Items& items) {
    file.resize((file.size() + 7) / 8 * 8);
    const std::size_t offset = file.size();
    file.append(reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes());
    return offset;
}

std::vector<Elf64_Dyn> append_tables(std::string& file, const std::string& soname,
                                     const std::map<std::string, Call>& calls) {
    const auto count = static_cast<std::uint32_t>(calls.size() + 1);
    std::string names = '\0' + soname + '\0';
    std::vector<Elf64_Sym> symbols(1);
    // The counts of buckets and of links, and then each of both.
    std::vector<std::uint32_t> hash{count, count};
    hash.resize(2 + (2 * std::size_t{count}));
    for (const auto& [name, call] : calls) {
        std::uint32_t& bucket = hash[2 + (hash_of(name) % count)];
        hash[2 + count + symbols.size()] = bucket;
        bucket = static_cast<std::uint32_t>(symbols.size());
        symbols.push_back({.st_name = static_cast<Elf64_Word>(names.size()),
                           .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                           .st_shndx = SHN_ABS,
                           .st_value = reinterpret_cast<Elf64_Addr>(call)});
        names += name + '\0';
    }
    std::vector<Elf64_Dyn> dynamic{{DT_HASH, {append(file, hash)}},
                                   {DT_SYMTAB, {append(file, symbols)}},
                                   {DT_SYMENT, {sizeof(Elf64_Sym)}},
                                   {DT_STRTAB, {append(file, names)}},
                                   {DT_STRSZ, {names.size()}}};
    if (!soname.empty()) dynamic.push_back({DT_SONAME, {1}});
    dynamic.push_back({DT_NULL, {0}});
    return dynamic;
}

std::string library_with(const std::string& soname, const std::map<std::string, Call>& calls) {
    struct {
        Elf64_Ehdr header = __ehdr_start;
        std::array<Elf64_Phdr, 3> segments{};
    } start;
    std::string file(sizeof start, '\0');
    const std::vector<Elf64_Dyn> dynamic = append_tables(file, soname, calls);
    const std::size_t offset = append(file, dynamic);
    const std::size_t bytes = file.size() - offset;
    start.header.e_phoff = sizeof start.header;
    start.header.e_phnum = start.segments.size();
    start.header.e_shoff = start.header.e_shnum = start.header.e_shstrndx = 0;
    start.segments = {
        {{PT_LOAD, PF_R | PF_W, 0, 0, 0, file.size(), file.size(), static_cast<Elf64_Xword>(::getpagesize())},
         {PT_DYNAMIC, PF_R | PF_W, offset, offset, offset, bytes, bytes, 8},
         {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}}};
    std::memcpy(file.data(), &start, sizeof start);
    return file;
}

}  // namespace

bool load_stub_library(const std::string& soname, const std::map<std::string, Call>& calls) {
    static constinit std::atomic<std::size_t> made = 0;
    const std::string file = library_with(soname, calls);
    const int memory = ::memfd_create("loadproof-stubs", MFD_CLOEXEC);
    // The loader knows a library by its path, and a descriptor's number comes again. More slashes make another path.
    const std::string path = "/proc/self/fd" + std::string(++made, '/') + std::to_string(memory);
    const bool is_loaded = ::write(memory, file.data(), file.size()) == std::ssize(file) &&
                           next_dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr;
    ::close(memory);
    return is_loaded;
}

}  // namespace loadproof::stand_in
