#include "remote/locate.hpp"

namespace loadproof {

bool is_remote(std::string_view model) { return model.starts_with("hf:") || Url::parse(model); }

Result<Location> locate_remote(std::string_view model, const std::shared_ptr<Transport>& transport,
                               const HubSettings& settings) {
    const HttpClient client(transport, settings);
    const auto url = Url::parse(model);
    if (const auto address = url ? HubAddress::of(*url, client.endpoint()) : HubAddress::parse(model))
        return locate_on_hub(*address, client);
    if (url) return locate_at(*url, client);
    return refuse_and_advise(Code::missing_file, model, "it is not the address of a repository",
                             "Write it as hf:owner/name[@revision][/path].");
}

}  // namespace loadproof
