#include "formats/module_list.hpp"

#include "core/limits.hpp"
#include "formats/json.hpp"
#include "io/subfolder.hpp"

namespace loadproof {

Result<std::vector<Module>> read_module_list(File& file) {
    JsonParser parser(Code::malformed_index);
    const JsonArray entries = TRY(parser.parse_list(file, limits::module_list_bytes));
    std::vector<Module> modules;
    for (const JsonValue entry : entries) {
        std::string_view path;
        std::string_view type;
        if (entry["path"].get(path) != simdjson::SUCCESS || entry["type"].get(type) != simdjson::SUCCESS)
            return refuse(Code::malformed_index, file.path(), "module {} lacks its path or its type", modules.size());
        modules.push_back({.folder = TRY(path_that_stays_inside(path, file.path())),
                           .class_name = std::string(type.substr(type.rfind('.') + 1))});
    }
    return modules;
}

}  // namespace loadproof
