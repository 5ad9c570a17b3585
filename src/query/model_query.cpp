#include "query/model_query.hpp"

#include <filesystem>

#include "checkpoint/file_names.hpp"
#include "checkpoint/hub_cache.hpp"
#include "checkpoint/model_location.hpp"
#include "io/folder_source.hpp"
#include "io/subfolder.hpp"
#include "remote/locate.hpp"

namespace loadproof {
namespace {

Result<Location> locate_anywhere(const std::string& model, std::chrono::milliseconds timeout) {
    if (!is_remote(model)) return locate_model(model);
    const HubSettings settings = TRY(HubSettings::from_environment());
    return locate_remote(model, TRY(open_curl_transport(timeout)), settings);
}

Result<Companion> locate_companion(const std::string& typed, const Location& named, std::chrono::milliseconds timeout) {
    Source& model = *named.source;
    Result<Location> location = locate_anywhere(typed, timeout);
    if (!location && location.error().code == Code::missing_file && !is_remote(typed) && !typed.starts_with('/')) {
        const std::string plain = std::filesystem::path(typed).lexically_normal();
        const std::string folder(folder_of(plain));
        const std::string file(base_name_of(plain));
        // A web server is asked for the names around a file by a source of that file's own.
        if (!Url::parse(model.name()) || !is_safetensors_name(file)) return Companion{.folder = folder, .file = file};
        return Companion{
            .folder = folder,
            .file = file,
            .source = TRY(locate_anywhere(path_in(model.name(), percent_encoded(plain, "/")), timeout)).source};
    }
    auto [source, file] = TRY(std::move(location));
    std::string folder = source->name();
    std::string own_folder = model.name();
    if (!is_remote(folder) && !is_remote(own_folder)) {
        if (named.file.empty()) own_folder = path_in(own_folder, TRY(model_folder_in(model)));
        std::error_code error;
        folder = std::filesystem::proximate(folder, own_folder, error);
    }
    return Companion{.folder = folder == "." || source->name() == own_folder ? "" : folder,
                     .file = file,
                     .source = std::move(source)};
}

}  // namespace

Result<EstimatedModel> estimate_anywhere(const ModelQuery& query) {
    Location location =
        TRY(query.request.is_table ? locate(query.model) : locate_anywhere(query.model, query.http_timeout));
    EstimateRequest request = query.request;
    request.file = location.file;
    for (const std::string& typed : query.companions)
        request.companions.push_back(TRY(locate_companion(typed, location, query.http_timeout)));
    Estimate estimate = TRY(estimate_model(*location.source, request));
    return EstimatedModel{.source = std::move(location.source), .estimate = std::move(estimate)};
}

}  // namespace loadproof
