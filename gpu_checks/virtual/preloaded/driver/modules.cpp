// A module takes the memory of its code and its variables, and may enlarge every thread's stack.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "driver/driver.hpp"
#include "elf_image.hpp"

struct CUmod_st {
    loadproof::stand_in::Allowance allowance;
    std::map<std::string, std::pair<CUdeviceptr, std::size_t>, std::less<>> variables;
    unsigned kernels = 1;   // One that is no cubin is taken to have one.
    bool is_cubin = false;  // Otherwise it is PTX or compressed, and its variables are not known.
};

namespace loadproof::stand_in {
namespace {

// An entry of .nv.info has a format, an attribute and a number. In the fourth format, that is the length of the rest.
std::uint64_t largest_stack_in(std::span<const std::uint32_t> words) {
    constexpr std::uint32_t with_a_length = 4;
    constexpr std::uint32_t least_stack_size = 0x12;
    std::uint64_t largest = 0;
    while (!words.empty()) {
        const std::uint32_t start = words.front();
        const std::size_t length =
            std::min<std::size_t>(words.size(), 1 + (start % 256 == with_a_length ? (start >> 16U) / 4 : 0));
        // The compiler writes -1 for a kernel that recurses.
        if (length == 3 && (start >> 8U) % 256 == least_stack_size && words[2] != UINT32_MAX)
            largest = std::max<std::uint64_t>(largest, words[2]);
        words = words.subspan(length);
    }
    return largest;
}

CUresult load_cubin(CUmod_st& module, const ElfImage& cubin) {
    module.is_cubin = true;
    std::uint64_t bytes = 0;
    for (const Elf64_Shdr& section : cubin.sections()) {
        const std::string_view name = cubin.name_of(section);
        if ((section.sh_flags & SHF_ALLOC) != 0 && !name.starts_with(".nv.shared")) bytes += section.sh_size;
        if (name != ".nv.info") continue;
        CHECKED(allow_for_a_stack(largest_stack_in(cubin.items_in<std::uint32_t>(section))));
    }
    module.kernels = 0;
    cubin.for_each_symbol(SHT_SYMTAB, [&module](std::string_view name, const Elf64_Sym& symbol) {
        constexpr unsigned is_an_entry = 0x10;
        if ((symbol.st_other & is_an_entry) != 0) ++module.kernels;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC || symbol.st_size == 0) return;
        module.variables.emplace(name, std::pair(new_device_address(symbol.st_size), symbol.st_size));
    });
    return module.allowance.take(ledger::Overhead::kernels, bytes);
}

// A fat binary gives its length after eight bytes, and PTX is text.
std::uint64_t length_of(const char* image) {
    if (!std::string_view(image).starts_with("\x50\xED\x55\xBA")) return std::string_view(image).size();
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, image + 8, sizeof bytes);
    return bytes;
}

CUmodule module_of(CUlibrary library) { return reinterpret_cast<CUmodule>(library); }

}  // namespace
}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

CUresult cuModuleLoadData(CUmodule* loaded, const void* image) {
    if (loaded == nullptr || image == nullptr) return CUDA_ERROR_INVALID_VALUE;
    auto module = std::make_unique<CUmod_st>();
    const ElfImage cubin(image);
    CHECKED(cubin.is_elf() ? load_cubin(*module, cubin)
                           : module->allowance.take(loadproof::ledger::Overhead::kernels,
                                                    length_of(static_cast<const char*>(image))));
    return give(loaded, module.release());
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned /*count*/, CUjit_option* /*options*/,
                            void** /*values*/) {
    return cuModuleLoadData(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) { return cuModuleLoadData(module, image); }

CUresult cuModuleLoad(CUmodule* module, const char* path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
    std::ostringstream image;
    image << file.rdbuf();
    return cuModuleLoadData(module, image.str().c_str());
}

CUresult cuModuleUnload(CUmodule module) {
    delete module;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUmodule module, const char* name) {
    const auto found = module->variables.find(name);
    if (found == module->variables.end() && module->is_cubin) return CUDA_ERROR_NOT_FOUND;
    const auto [start, size] = module->is_cubin ? found->second : std::pair(new_device_address(1), std::size_t{0});
    if (address != nullptr) *address = start;
    if (bytes != nullptr) *bytes = size;
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*options*/, void** /*values*/,
                           unsigned /*count*/, CUlibraryOption* /*own_options*/, void** /*own_values*/,
                           unsigned /*own_count*/) {
    return cuModuleLoadData(reinterpret_cast<CUmodule*>(library), image);
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* /*options*/, void** /*values*/,
                               unsigned /*count*/, CUlibraryOption* /*own_options*/, void** /*own_values*/,
                               unsigned /*own_count*/) {
    return cuModuleLoad(reinterpret_cast<CUmodule*>(library), path);
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) { return give(module, module_of(library)); }

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
    return give(count, module_of(library)->kernels);
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned most, CUlibrary library) {
    std::generate_n(kernels, std::min(most, module_of(library)->kernels), new_handle<CUkernel>);
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) { return cuModuleUnload(module_of(library)); }

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction /*kernel*/) {
    if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) return give(value, 32);
    return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel /*kernel*/, CUdevice /*device*/) {
    return cuFuncGetAttribute(value, attribute, nullptr);
}
