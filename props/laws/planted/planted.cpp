#include "laws/planted/planted.hpp"

#include <algorithm>

namespace loadproof::laws {

const std::vector<PlantedBug>& planted_bugs() {
    static const std::vector<PlantedBug> bugs = [] {
        std::vector<PlantedBug> all;
        for (const auto& group : {planted_file_bugs(), planted_bank_bugs(), planted_plan_bugs()}) {
            all.insert(all.end(), group.begin(), group.end());
        }
        return all;
    }();
    return bugs;
}

const PlantedBug* planted_bug_named(std::string_view name) {
    const auto found = std::ranges::find(planted_bugs(), name, &PlantedBug::name);
    return found == planted_bugs().end() ? nullptr : &*found;
}

}  // namespace loadproof::laws
