// The names of errors and of calls.
#include <dlfcn.h>

#include "driver/driver.hpp"

namespace loadproof::stand_in {
namespace {

Dl_info library_holding(const void* code) {
    Dl_info library{};
    ::dladdr(code, &library);
    return library;
}

void* own_symbol(const std::string& name) {
    static void* const self =
        ::dlopen(library_holding(reinterpret_cast<void*>(&own_symbol)).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return ::dlsym(self, name.c_str());
}

// A call's newest version is the one that is meant, but for those whose arguments changed in CUDA 12 or 13.
void* call_named(const std::string& name, int cuda_version) {
    if (name == "cuGetProcAddress" && cuda_version < 12'000) return own_symbol(name);
    if (name == "cuCtxGetDevice" && cuda_version < 13'000) return own_symbol(name);
    if (name == "cuStreamGetCaptureInfo" && cuda_version < 12'030) return own_symbol(name + "_v2");
    if (name == "cuCtxCreate" && cuda_version < 11'040) return own_symbol(name + "_v2");
    if (name == "cuCtxCreate" && cuda_version < 12'050) return own_symbol(name + "_v3");
    for (const char* version : {"_v4", "_v3", "_v2"}) {
        if (void* call = own_symbol(name + version)) return call;
    }
    return own_symbol(name);
}

}  // namespace
}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

CUresult cuGetErrorName(CUresult error, const char** name) {
#define NAMED(code) \
    case code: return give(name, #code)
    switch (error) {
        NAMED(CUDA_SUCCESS);
        NAMED(CUDA_ERROR_INVALID_VALUE);
        NAMED(CUDA_ERROR_OUT_OF_MEMORY);
        NAMED(CUDA_ERROR_NOT_INITIALIZED);
        NAMED(CUDA_ERROR_NO_DEVICE);
        NAMED(CUDA_ERROR_INVALID_DEVICE);
        NAMED(CUDA_ERROR_INVALID_CONTEXT);
        NAMED(CUDA_ERROR_NOT_SUPPORTED);
        default: return give(name, "CUDA_ERROR_UNKNOWN");
    }
#undef NAMED
}

// Programs look for these words in a message.
CUresult cuGetErrorString(CUresult error, const char** text) {
    return error == CUDA_ERROR_OUT_OF_MEMORY ? give(text, "out of memory") : cuGetErrorName(error, text);
}

CUresult cuGetProcAddress(const char* name, void** call, int cuda_version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
    CHECKED(give(call, call_named(name, cuda_version)));
    if (status != nullptr)
        *status = *call != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

// Only NVIDIA's own libraries ask for these tables, which are not documented. So the caller holds one of them.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*which*/) {
    const char* path = library_holding(__builtin_return_address(0)).dli_fname;
    const std::string_view file = path == nullptr ? "" : path;
    Books::tell(loadproof::ledger::Verb::foreign_runtime, file.substr(file.rfind('/') + 1));
    return CUDA_ERROR_NOT_SUPPORTED;
}
