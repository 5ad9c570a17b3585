// Torch imports hundreds of NVIDIA's calls that it seldom makes, and each release adds some. So where a library fails
// to load for want of such a call, or of the file that has it, a stub is made on the spot. To call one ends the
// rehearsal as `unavailable`, by its name.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>
#include <utility>

#include "books.hpp"
#include "elf_image.hpp"
#include "imports/stub_library.hpp"

namespace loadproof::stand_in {
namespace {

using Names = std::set<std::string>;

// A stub has no argument to tell it which it is, so each is a function of its own. The last is shared by all the rest.
constexpr std::size_t most_stubs = 2048;
constinit std::array<const std::string*, most_stubs> stub_names{};
constinit std::atomic<std::size_t> stubs_used = 0;

[[gnu::noinline]] int report_stub(std::size_t number) {
    report_missing(*stub_names.at(number));
    return 1;
}

template <std::size_t Number>
int stub() {
    return report_stub(Number);
}

constexpr auto stubs = []<std::size_t... Numbers>(std::index_sequence<Numbers...>) {
    return std::array<Call, most_stubs>{stub<Numbers>...};
}(std::make_index_sequence<most_stubs>());

[[gnu::constructor]] void find_the_ledger() { Books::prepare(); }

bool add_stubs(const Names& names) {
    std::map<std::string, Call> calls;
    for (const std::string& name : names) {
        const std::size_t number = std::min(stubs_used++, most_stubs - 1);
        stub_names.at(number) = new std::string(name);
        calls[name] = stubs.at(number);
    }
    return !calls.empty() && load_stub_library("", calls);
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [name](std::string_view start) { return name.starts_with(start); });
}

// Its names go on with a capital after the library's own part: cuInit and cusolverDnCreate, but not custom_op.
bool is_nvidias_call(std::string_view name) {
    const std::string_view start = name.substr(0, name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    if (name.contains("nvshmem") && !name.contains("c10")) return true;
    return start != name && starts_with_any(start, {"cu", "__cuda", "nv", "nccl"}) && !start.substr(2).contains('_');
}

// Those that no library has which the whole process can see.
Names missing_imports_of(const std::string& path) {
    Names names;
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    const auto bytes = static_cast<std::size_t>(std::max<off_t>(::lseek(file, 0, SEEK_END), 0));
    void* start = bytes < sizeof(Elf64_Ehdr) ? MAP_FAILED : ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    ::close(file);
    if (start == MAP_FAILED) return names;
    const ElfImage library(start);
    if (library.is_elf() && library.header().e_shoff + library.sections().size_bytes() <= bytes) {
        library.for_each_symbol(SHT_DYNSYM, [&names](std::string_view name, const Elf64_Sym& symbol) {
            const bool is_needed = symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL;
            if (is_needed && is_nvidias_call(name) && ::dlsym(RTLD_DEFAULT, std::string(name).c_str()) == nullptr)
                names.emplace(name);
        });
    }
    ::munmap(start, bytes);
    return names;
}

// The loader says "FILE: undefined symbol: NAME, version VERSION", or "SONAME: cannot open shared object file".
bool supply_what_is_missing(const std::string& complaint) {
    constexpr std::string_view undefined = ": undefined symbol: ";
    if (const std::size_t end = complaint.find(undefined); end != std::string::npos) {
        const std::string rest = complaint.substr(end + undefined.size());
        const std::string name = rest.substr(0, rest.find(','));
        if (!is_nvidias_call(name)) return false;
        Names names = missing_imports_of(complaint.substr(0, end));
        names.insert(name);
        return add_stubs(names);
    }
    const std::size_t end = complaint.find(": cannot open shared object file");
    const bool is_nvidias =
        starts_with_any(complaint, {"libcu", "libnv", "libnccl"}) && !complaint.starts_with("libcurl");
    return end != std::string::npos && is_nvidias && load_stub_library(complaint.substr(0, end), {});
}

// With its slash.
std::string folder_holding(const void* code) {
    Dl_info library{};
    const std::string path = ::dladdr(code, &library) == 0 ? "" : library.dli_fname;
    return path.substr(0, path.rfind('/') + 1);
}

// Null where the loader must have the last word.
[[gnu::noinline]] void* open_with_stubs(const char* file, int mode, const void* caller) {
    if (file == nullptr || (static_cast<unsigned>(mode) & RTLD_NOLOAD) != 0) return nullptr;
    const std::string path = file;
    // Only the loader can tell where a bare name leads. It is most often beside the library that asks for it.
    if (!path.contains('/') || path.contains('$')) {
        add_stubs(missing_imports_of(folder_holding(caller) + path));
        return nullptr;
    }
    // Torch opens the libraries of NVIDIA's wheels by their paths.
    const std::string ours =
        folder_holding(static_cast<const void*>(stub_names.data())) + path.substr(path.rfind('/') + 1);
    if (void* library = next_dlopen(ours.c_str(), static_cast<int>(static_cast<unsigned>(mode) | RTLD_NOLOAD)))
        return library;
    for (Names complaints;;) {
        if (void* library = next_dlopen(file, mode)) return library;
        const char* complaint = ::dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
        const auto [said, is_new] = complaints.emplace(complaint == nullptr ? "" : complaint);
        if (!is_new || !supply_what_is_missing(*said)) return nullptr;
    }
}

decltype(&::dlopen) find_next_dlopen() {
    static const auto call = reinterpret_cast<decltype(&::dlopen)>(::dlsym(RTLD_NEXT, "dlopen"));
    return call;
}

}  // namespace

void* next_dlopen(const char* file, int mode) { return find_next_dlopen()(file, mode); }

}  // namespace loadproof::stand_in

extern "C" void* dlopen(const char* file, int mode) noexcept {
    using namespace loadproof::stand_in;
    if (void* library = open_with_stubs(file, mode, __builtin_return_address(0))) return library;
    return find_next_dlopen()(file, mode);
}
