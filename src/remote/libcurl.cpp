#include "remote/libcurl.hpp"

#include <dlfcn.h>

#include <optional>

namespace loadproof {

Result<const Curl*> libcurl() {
    static const auto loaded = []() -> std::optional<Curl> {
        void* library = ::dlopen("libcurl.so.4", RTLD_NOW);
        if (library == nullptr) return std::nullopt;
        Curl curl;
#define LOADPROOF_FIND(name)                                                            \
    curl.name = reinterpret_cast<decltype(curl.name)>(::dlsym(library, "curl_" #name)); \
    if (curl.name == nullptr) return std::nullopt;
        LOADPROOF_CURL_CALLS(LOADPROOF_FIND)
#undef LOADPROOF_FIND
        return curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? std::optional(curl) : std::nullopt;
    }();
    if (loaded) return &*loaded;
    return refuse_and_advise(Code::unsupported, "libcurl.so.4", "remote models need it, and it cannot be loaded",
                             "Install libcurl 7.66 or later.");
}

}  // namespace loadproof
